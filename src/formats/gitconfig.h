/* Reads git's configuration format. The text may be hostile; a line that is wrong is left out. */
#pragma once

#include "base/text.h"

struct gitconfig_entry {
    const char *name; /* "section.key" or "section.Subsection.key", else in lower case */
    const char *value;
};

struct gitconfig {
    VECTOR(struct gitconfig_entry);
};

struct gitconfig gitconfig_parse(struct arena *arena, const char *text);
/* The last value of that name, or NULL. */
const char *gitconfig_get(const struct gitconfig *config, const char *name);
/* For include.path, ""; for includeIf.CONDITION.path, the condition; else NULL. */
const char *gitconfig_include_condition(struct arena *arena, const struct gitconfig_entry *entry);
/* Where a value that is a path leads, if relative ones start at `folder`. */
const char *gitconfig_path(struct arena *arena, const char *folder, const char *value);

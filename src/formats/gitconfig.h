/* Reads and writes git's configuration format. The text may be hostile; a line that is wrong is
 * left out. */
#pragma once

#include "base/text.h"

struct gitconfig_span {
    size_t start;
    size_t end;
};

struct gitconfig_entry {
    const char *name; /* "section.key" or "section.Subsection.key", else in lower case */
    const char *value;
    /* Where it and its section's header stand in the text that was parsed. */
    struct gitconfig_span span;
    struct gitconfig_span header;
};

struct gitconfig {
    VECTOR(struct gitconfig_entry);
};

struct gitconfig gitconfig_parse(struct arena *arena, const char *text);
/* The last value of that name, or NULL. */
const char *gitconfig_get(const struct gitconfig *config, const char *name);
/* The part of a name between its section and its key, or NULL. */
const char *gitconfig_subsection(struct arena *arena, const char *name);
/* The entries as git would write them. */
const char *gitconfig_write(struct arena *arena, const struct gitconfig *config);
/* The text with the entries of those names, which are sorted, as `source` has them. All else stays
 * as it is. */
const char *gitconfig_take_over(struct arena *arena, const char *text,
                                const struct gitconfig *source, const struct strings *names);
/* For include.path, ""; for includeIf.CONDITION.path, the condition; else NULL. */
const char *gitconfig_include_condition(struct arena *arena, const struct gitconfig_entry *entry);
/* Where a value that is a path leads, if relative ones start at `folder`. */
const char *gitconfig_path(struct arena *arena, const char *folder, const char *value);

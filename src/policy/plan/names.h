/* The names in a workspace that get a rule. */
#pragma once

#include "base/text.h"

#define NAMES_TABLE "config/workspace-names.txt"

enum name_kind {
    NAME_PLAIN,
    NAME_VCS,
    NAME_PROTECTED,
    NAME_DEPENDENCY,
    NAME_VENDORED,
    NAME_TEMPLATE,
    NAME_SECRET
};

struct name_rule {
    enum name_kind kind;
    const char *detail; /* a version-control folder's configuration, or what a secret must hold */
};

/* For the entry `name` of a folder whose own name is `folder`. */
struct name_rule names_find(const char *folder, const char *name);
struct name_rule names_find_path(struct arena *arena, const char *path);
/* Whether any component of the path is of that kind. */
bool names_on_way(struct arena *arena, const char *path, enum name_kind kind);

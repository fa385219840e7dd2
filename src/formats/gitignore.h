/* The patterns of a .gitignore. */
#pragma once

#include "base/text.h"

struct gitignore_rule {
    struct strings parts;
    bool spares;
    bool is_for_folders;
};

struct gitignore {
    VECTOR(struct gitignore_rule);
};

void gitignore_add(struct arena *arena, struct gitignore *rules, const char *text);
/* The last one that matches a path below the file's folder, or NULL. */
const struct gitignore_rule *gitignore_find(const struct gitignore *rules, const char *path,
                                            bool is_folder);

/* Version-control folders. All that is read here may have been written by a command. */
#pragma once

#include "plan/draft.h"

struct checkout {
    const char *top;
    const char *git_folder; /* holds its index */
    const char *common;     /* holds its configuration */
    bool is_read;
    const char *index;
    size_t index_length;
    size_t hash_size;
};

struct checkouts {
    struct checkout *items;
    size_t count;
    size_t capacity;
};

/* Guards a .git, .hg or the like, and adds a git checkout to the list. */
void vcs_guard(struct draft *draft, const char *path, struct checkouts *checkouts);
/* Whether git tracks the file at this real path in the workspace. */
bool vcs_tracks(struct draft *draft, struct checkouts *checkouts, const char *path);

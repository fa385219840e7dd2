/* Merges what a command changed in its copy of a repository's configuration with what the host
 * changed meanwhile. Only texts go in and come out. */
#pragma once

#include "formats/gitconfig.h"
#include "policy/plan/plan.h"

struct git_merge {
    const char *host; /* the file itself, credentials and all */
    const char *base; /* that file without them, as it was when the copy last followed it */
    const char *copy;
};

struct git_merged {
    struct git_merge texts; /* the copy is the old one itself, unless it has to change */
    struct gitconfig copy;  /* as the command left it */
    struct strings kept;    /* the names that differ in the copy, and stay there */
    struct strings remotes; /* those that the host has gained */
};

struct git_merged git_merge(struct arena *arena, const struct plan *plan,
                            const struct git_merge *texts);
/* The names whose values differ between the two; sorted. */
struct strings git_merge_differences(struct arena *arena, const char *one, const char *other);

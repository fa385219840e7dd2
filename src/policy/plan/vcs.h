/* Version-control folders. All that is read here may have been written by a command. */
#pragma once

#include "formats/gitconfig.h"
#include "policy/plan/draft.h"
#include "policy/plan/gittracked.h"

struct checkout {
    struct gitrepo repo;
    VECTOR(struct gittracked_query) queries;
};

struct checkouts {
    VECTOR(struct checkout);
    struct gitconfig user_config; /* holds for them all */
};

/* Comes first: guards what git's configuration outside the workspace names in it. */
void vcs_start(struct draft *draft, struct checkouts *checkouts);
/* Guards a .git, .hg or the like, and adds a git checkout to the list. */
void vcs_guard(struct draft *draft, const char *path, struct checkouts *checkouts);
/* Only adds the checkout of this .git folder to the list. */
void vcs_add_unguarded(struct draft *draft, const char *path, struct checkouts *checkouts);
/* For each of these real paths, whether git tracks the file. */
bool *vcs_find_tracked(struct draft *draft, struct checkouts *checkouts,
                       const struct strings *paths);

/* What earlier runs held back in this workspace. A command cannot move such a file, but it can
 * move the folder, so each is known by its name and its folder's inode. */
#pragma once

#include "policy/plan/draft.h"

struct held_back {
    struct strings paths; /* where they are now; sorted */
    struct strings lost;  /* entries that may lie in a folder that cannot be searched */
    const char *stored;
    size_t stored_length;
};

bool held_back_load(struct draft *draft, struct held_back *list);
/* Has plan_prepare() store these paths, which lie in the workspace, in place of the old ones. */
void held_back_store(struct draft *draft, const struct held_back *list, struct strings *paths);

/* Keeping undo from losing history.
 *
 * In a git repository that the checkpoint holds, undo moves branches back, but removes no object,
 * no line of a log, and no branch, tag or stash. A repository that the checkpoint does not hold
 * stays whole. In the stores of other systems, only what is missing comes back. */
#pragma once

#include "workspace/compare.h"

/* Adds its exceptions, rewrites and moves to a fresh comparison. */
void history_protect(struct checkpoint_work *work, struct comparison *comparison);

/* branches.c */
/* Keeps the references that are new, or that a git folder in `untouched` has checked out. Notes
 * each other one that moves, in the comparison and in git's own log. */
void branches_protect(struct checkpoint_work *work, struct comparison *comparison,
                      const char *git_folder, const struct strings *untouched);

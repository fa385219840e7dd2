/* What undo does to the references of one git folder, and to their logs. */
#pragma once

#include "workspace/compare.h"

/* Keeps the references that are new, or that a git folder in `untouched` has checked out. Notes
 * each other one that moves, in the comparison and in git's own log. */
void branches_protect(struct checkpoint_work *work, struct comparison *comparison,
                      const char *git_folder, const struct strings *untouched);

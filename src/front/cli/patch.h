/* Differences as a patch in git's dialect, which `git apply` and `patch -p1` both take. */
#pragma once

#include "workspace/compare.h"

/* Prints the patch from the checkpoint to the workspace. What a patch cannot hold (a binary or
 * secret file, an empty folder) gets a comment line. */
bool patch_print(struct checkpoint_work *work, const struct differences *differences,
                 struct error *error);
/* The same, with only the number of lines that each file gains and loses. */
bool patch_print_stat(struct checkpoint_work *work, const struct differences *differences,
                      struct error *error);

/* Folders that were the workspace of some run, and so may hold anything that a command left. */
#pragma once

#include "base/memory.h"

/* The innermost one at or above a real path, or NULL. The home folder, the folders above it and the
 * system's do not count, or one run there would leave nothing that is trusted. */
const char *past_workspace_around(struct arena *arena, const char *real);

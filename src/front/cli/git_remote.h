/* git-remote-qodersbx, which git starts for `git fetch qodersbx::NAME`. */
#pragma once

#include "base/memory.h"

#define GIT_REMOTE_NAME "git-remote-qodersbx"

/* `arguments` follow the program's name. Returns the exit status. */
int git_remote_run(struct arena *arena, char **arguments);

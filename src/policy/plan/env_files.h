/* The variables of --env-file. They are read for a run or a plan, and not with the settings, so
 * that `undo` works while the file is missing and no copy of the settings holds them. */
#pragma once

#include "policy/settings/settings.h"

/* Points `*settings` to a copy whose `set_env` has them, below all that it had. */
bool env_files_apply(struct arena *arena, const struct settings **settings, struct error *error);
/* With the file's path after it, the origin of each such variable. */
#define ENV_FILES_ORIGIN "--env-file "

/* Running a command with no sandbox: it is off, we are inside one, or the user escalated. */
#pragma once

#include "channel/spawn.h"

/* Whether this process shows any sign of being in a sandbox or a container. */
bool host_is_confined(struct arena *arena);
bool host_run(struct arena *arena, const struct spawn *spawn, struct outcome *outcome,
              struct error *error);

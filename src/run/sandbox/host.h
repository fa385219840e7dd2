/* Running a command with no sandbox: it is off, we are inside one, or the user escalated. */
#pragma once

#include "protocol/spawn.h"

bool host_run(struct arena *arena, const int streams[3], const struct spawn *spawn,
              struct outcome *outcome, struct error *error);

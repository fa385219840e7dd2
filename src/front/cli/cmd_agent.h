#pragma once

#include "base/memory.h"

/* What the shells of agent/shells.h call. `arguments` follow SHELLS_FLAG. */
int cmd_agent_as_shell(struct arena *arena, char **arguments);

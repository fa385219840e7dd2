#pragma once

#include "policy/settings/settings.h"

/* `qodersbx mcp ARGUMENTS`, in the session and the task of a confined agent, if one is given. */
int cmd_mcp_run_for(struct arena *arena, char **arguments, const struct settings *agent);

/* Starts a gateway whenever a confined agent starts one of its MCP servers. That is the work of a
 * process of its own, copied before the agent's run has threads. */
#pragma once

#include "policy/settings/settings.h"

/* The servers get these settings, less the agent's preset. Sets the gate in their `agent`. */
bool agent_gate_start(struct arena *arena, const struct settings *settings, struct error *error);

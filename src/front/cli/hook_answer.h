/* `qodersbx hook AGENT` as the agent runs it: a request on standard input, and the answer. */
#pragma once

#include "front/agents/hook_protocol.h"

/* An agent runs the command unconfined after any other status but 0. */
enum { STATUS_BLOCK = 2 };

/* Returns 0 or STATUS_BLOCK, within HOOK_DEADLINE_S. */
int hook_answer(struct arena *arena, const struct hook_protocol *protocol);

/* The way of a command from the command line to its end, shared by run, exec and agent. */
#pragma once

#include "front/cli/options.h"

enum launch_kind { LAUNCH_FRESH, LAUNCH_WARM };

/* Once, before any sandbox or command starts: what run/run.h asks of the process. */
void launch_prepare_process(void);
/* False if the sandbox is off, or we are in one already. */
bool launch_starts_sandbox(struct arena *arena, const struct settings *settings);
/* Returns the exit status. `checkpoint_reason` is as in struct gate_request. */
int launch_command(struct arena *arena, const struct invocation *invocation, enum launch_kind kind,
                   const char *checkpoint_reason);

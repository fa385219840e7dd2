/* A run as the command line makes it, for run, exec and agent: on this process's standard streams
 * and terminal, with its events on standard error and in the file of --events. */
#pragma once

#include "front/cli/options.h"

enum launch_kind { LAUNCH_FRESH, LAUNCH_WARM };

/* Once, before any sandbox or command starts: what run/run.h asks of the process. */
void launch_prepare_process(void);
/* Before the settings are read: keeps their notices for the file of --events, which they name. */
void launch_keep_notices(void);
/* Returns the exit status. `checkpoint_reason` is as in struct run_request. */
int launch_command(struct arena *arena, const struct invocation *invocation, enum launch_kind kind,
                   const char *checkpoint_reason);
/* For an agent that stays on the host. Prepares the process, and sends its events to the file of
 * --events from now on. The settings then lead the agent's shells to that file. */
bool launch_share_events(struct arena *arena, struct settings *settings, struct error *error);

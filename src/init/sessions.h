/* Each command has a session, and what it starts stays in that unless it makes itself a daemon. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

/* Signals each process but init whose session `matches`. */
void sessions_signal(int number, bool (*matches)(pid_t session, const void *context),
                     const void *context);
/* The same with SIGKILL, in a way that forking does not outrun. */
void sessions_kill(bool (*matches)(pid_t session, const void *context), const void *context);
/* Whether init has a child, as it does while anything else is in the sandbox. */
bool sessions_remain(void);
/* The processes and threads in the sandbox, init among them. */
size_t sessions_count_tasks(void);
/* Ends every process but init, and waits until they are gone. */
void sessions_kill_everything(void);

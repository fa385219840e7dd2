/* Each command has a session, and what it starts stays in that unless it makes itself a daemon. */
#pragma once

#include "base/memory.h"

#include <sys/types.h>

struct pids {
    pid_t *items;
    size_t count;
    size_t capacity;
};

/* Matches the session that `wanted` points to, or any if that is 0. */
bool sessions_is(pid_t session, const void *wanted);
/* Each process but init whose session `matches`. */
struct pids sessions_list(struct arena *arena, bool (*matches)(pid_t session, const void *context),
                          const void *context);
struct process_state {
    const char *name; /* NULL if the process is gone */
    char state;       /* as ps shows it */
    pid_t parent;
};
struct process_state sessions_examine(struct arena *arena, pid_t process);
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

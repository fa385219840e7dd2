/* The warm sandboxes that are running, and the agents. Each keeper holds a lock on a record
 * NAME.json in the socket folder, and each agent's launcher on SESSION.agent, so the kernel knows
 * whether it lives, and under which process id. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <sys/types.h>

enum listed { LISTED_SANDBOXES, LISTED_AGENTS };

#define LISTED_ON_HOST "host" /* an agent's backend */

struct warm_list_entry {
    const char *name;
    const char *agent; /* NULL for a warm sandbox */
    const char *backend;
    const char *workspace;
    const char *slot;
    const char *started; /* RFC 3339 */
    pid_t pid;
};

struct warm_list {
    VECTOR(struct warm_list_entry);
    struct strings killed; /* the workspaces of those that were cleared away */
};

/* Returns the descriptor that holds the lock, or -1 with errno set. */
int warm_list_enter(struct arena *arena, int folder, const struct warm_list_entry *entry);
/* The same, with a warning on a failure. Closing the descriptor takes it off the list. */
int warm_list_enter_agent(struct arena *arena, const char *session, const char *agent,
                          const char *backend, const char *workspace);
void warm_list_leave(struct arena *arena, int folder, const char *name);
/* Oldest first. Clears away what killed keepers left. */
bool warm_list_read(struct arena *arena, enum listed kind, struct warm_list *list,
                    struct error *error);
/* Ends the keepers of one workspace, or with NULL all, and waits for them. */
bool warm_list_stop(struct arena *arena, enum listed kind, const char *workspace, size_t *count,
                    struct error *error);

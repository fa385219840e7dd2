/* One thread for each connection, since the resolver blocks. Their number is bounded. */
#pragma once

#include "network/trouble.h"

#include <poll.h>

enum { WORKERS_MAX = 2048, WORKER_NO_TIMEOUT = -1 };

struct workers;

/* A descriptor that is not given is -1. */
struct worker_task {
    void (*run)(struct worker_task *task);
    void *context;
    int inside;
    int outside;
    struct trouble_source source;
    struct domain target; /* unless the client is to name it */
};

/* NULL, with errno, on a failure. */
struct workers *workers_new(void);
/* Runs a copy of the task, and closes its descriptors afterwards. False, with them closed, if there
 * are too many. */
bool workers_start(struct workers *workers, struct worker_task task);
size_t workers_count(const struct workers *workers);
/* From now on, every time-out of a worker is short. */
void workers_stop(struct workers *workers);
/* Only once the count is 0. */
void workers_free(struct workers *workers);

/* For a worker. As poll(), with room for one more entry in `fds`; false at the time-out. It
 * returns early, once, at workers_stop(). */
bool worker_poll(struct pollfd *fds, size_t count, int timeout_ms);
bool worker_is_stopping(void);

#include "network/worker.h"

#include "base/memory.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>

enum {
    STACK_SIZE = 256 * 1024,
    STOPPING_TIMEOUT_MS = 100,
};

struct workers {
    atomic_size_t count;
    atomic_bool stopping;
    int stop_fd;
    pthread_attr_t attributes;
    _Atomic(struct worker *) last_ended; /* each joins the one that ended before it */
};

struct worker {
    struct workers *workers;
    struct worker_task task;
    pthread_t thread;
};

static _Thread_local const struct workers *own_workers;

struct workers *workers_new(void)
{
    int stop_fd = eventfd(0, EFD_CLOEXEC);
    if (stop_fd < 0)
        return NULL;
    struct workers *workers = memory_new(sizeof(*workers));
    workers->stop_fd = stop_fd;
    pthread_attr_init(&workers->attributes);
    pthread_attr_setstacksize(&workers->attributes, STACK_SIZE);
    return workers;
}

static void join_thread(struct worker *worker)
{
    if (worker)
        pthread_join(worker->thread, NULL);
    free(worker);
}

static void close_sockets(struct worker_task *task)
{
    fd_close(&task->inside);
    fd_close(&task->outside);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct workers *workers = worker->workers;
    own_workers = workers;
    worker->thread = pthread_self();
    worker->task.run(&worker->task);
    close_sockets(&worker->task);
    join_thread(atomic_exchange(&workers->last_ended, worker));
    workers->count--;
    return NULL;
}

/* Signals are for the loop's thread, so a worker starts with all of them blocked. */
static bool start_thread(struct worker *worker)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    int failure = pthread_create(&thread, &worker->workers->attributes, work, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure;
}

bool workers_start(struct workers *workers, struct worker_task task)
{
    struct worker *worker = memory_new(sizeof(*worker));
    *worker = (struct worker){.workers = workers, .task = task};
    if (workers->count++ < WORKERS_MAX && start_thread(worker))
        return true;
    workers->count--;
    close_sockets(&task);
    free(worker);
    return false;
}

size_t workers_count(const struct workers *workers)
{
    return workers->count;
}

void workers_stop(struct workers *workers)
{
    workers->stopping = true;
    eventfd_write(workers->stop_fd, 1);
}

void workers_free(struct workers *workers)
{
    join_thread(workers->last_ended);
    pthread_attr_destroy(&workers->attributes);
    close(workers->stop_fd);
    free(workers);
}

bool worker_is_stopping(void)
{
    return own_workers && own_workers->stopping;
}

bool worker_poll(struct pollfd *fds, size_t count, int timeout_ms)
{
    for (;;) {
        bool stopping = worker_is_stopping();
        if (stopping && (timeout_ms < 0 || timeout_ms > STOPPING_TIMEOUT_MS))
            timeout_ms = STOPPING_TIMEOUT_MS;
        fds[count] =
            (struct pollfd){own_workers && !stopping ? own_workers->stop_fd : -1, POLLIN, 0};
        int ready = poll(fds, count + 1, timeout_ms);
        if (ready >= 0 || errno != EINTR)
            return ready > 0;
    }
}

/* On poll(): it takes regular files, costs no call when an interest changes, and gVisor has it. */
#include "base/loop.h"

#include "base/clock.h"
#include "base/memory.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>

struct loop {
    struct pollfd *polled;
    struct watch **watches; /* beside `polled`; NULL where one was stopped */
    size_t count;
    size_t capacity;
    struct timer *timers; /* soonest first */
};

struct loop *loop_new(void)
{
    return memory_new(sizeof(struct loop));
}

void loop_free(struct loop *loop)
{
    free(loop->polled);
    free(loop->watches);
    free(loop);
}

static void add(struct loop *loop, struct watch *watch)
{
    if (loop->count == loop->capacity) {
        loop->capacity = LARGER(loop->capacity * 2, (size_t)16);
        loop->polled = memory_resize(loop->polled, loop->capacity * sizeof(struct pollfd));
        loop->watches = memory_resize(loop->watches, loop->capacity * sizeof(struct watch *));
    }
    watch->slot = loop->count++;
    loop->watches[watch->slot] = watch;
    loop->polled[watch->slot] = (struct pollfd){.fd = watch->fd};
}

void loop_watch(struct loop *loop, struct watch *watch, unsigned events)
{
    if (events && !watch->events)
        add(loop, watch);
    if (events)
        loop->polled[watch->slot].events =
            (short)((events & LOOP_READ ? POLLIN : 0) | (events & LOOP_WRITE ? POLLOUT : 0));
    else if (watch->events)
        loop->watches[watch->slot] = NULL;
    watch->events = events;
}

void loop_stop_timer(struct loop *loop, struct timer *timer)
{
    if (!timer->running)
        return;
    struct timer **link = &loop->timers;
    while (*link != timer)
        link = &(*link)->next;
    *link = timer->next;
    timer->running = false;
}

void loop_start_timer(struct loop *loop, struct timer *timer, uint64_t delay_ms)
{
    loop_stop_timer(loop, timer);
    timer->due_ms = clock_ms() + delay_ms;
    struct timer **link = &loop->timers;
    while (*link && (*link)->due_ms <= timer->due_ms)
        link = &(*link)->next;
    timer->next = *link;
    timer->running = true;
    *link = timer;
}

static void compact(struct loop *loop)
{
    size_t kept = 0;
    for (size_t i = 0; i < loop->count; i++) {
        if (!loop->watches[i])
            continue;
        loop->watches[kept] = loop->watches[i];
        loop->polled[kept] = loop->polled[i];
        loop->watches[kept]->slot = kept;
        kept++;
    }
    loop->count = kept;
}

static int time_to_wait(const struct loop *loop)
{
    if (!loop->timers)
        return -1;
    uint64_t now = clock_ms();
    uint64_t due = loop->timers->due_ms;
    return due <= now ? 0 : (int)SMALLER(due - now, (uint64_t)INT_MAX);
}

static unsigned events_of(short happened)
{
    if (happened & (POLLHUP | POLLERR | POLLNVAL))
        return LOOP_READ | LOOP_WRITE | LOOP_HANGUP;
    return (happened & POLLIN ? LOOP_READ : 0U) | (happened & POLLOUT ? LOOP_WRITE : 0U);
}

static void fire_timers(struct loop *loop)
{
    for (uint64_t now = loop->timers ? clock_ms() : 0;
         loop->timers && loop->timers->due_ms <= now;) {
        struct timer *timer = loop->timers;
        loop_stop_timer(loop, timer);
        timer->expired(timer->context);
    }
}

void loop_turn(struct loop *loop)
{
    compact(loop);
    size_t count = loop->count;
    if (poll(loop->polled, count, time_to_wait(loop)) <= 0)
        count = 0;
    for (size_t i = 0; i < count; i++) {
        struct watch *watch = loop->watches[i];
        unsigned events = watch ? events_of(loop->polled[i].revents) & watch->events : 0;
        if (events)
            watch->ready(watch->context, events);
    }
    fire_timers(loop);
}

static void do_nothing(UNUSED void *context)
{
}

void loop_run_for(struct loop *loop, uint64_t duration_ms)
{
    struct timer timer = {.expired = do_nothing};
    loop_start_timer(loop, &timer, duration_ms);
    while (timer.running)
        loop_turn(loop);
}

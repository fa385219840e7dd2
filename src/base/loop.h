/* The event loop of the launcher, the keeper and init. One thread; level-triggered. A watch or a
 * timer is embedded in its owner, and may be stopped and freed from any callback. */
#pragma once

#include "base/error.h"

enum { LOOP_READ = 1, LOOP_WRITE = 2, LOOP_HANGUP = 4 };

struct watch {
    int fd;
    /* `events` holds those that were asked for; a hang-up or an error sets them all. */
    void (*ready)(void *context, unsigned events);
    void *context;
    unsigned events; /* the loop's own, as is the rest */
    size_t slot;
};

struct timer {
    void (*expired)(void *context);
    void *context;
    uint64_t due_ms; /* the loop's own, as is the rest */
    struct timer *next;
    bool running;
};

struct loop;

struct loop *loop_new(void);
void loop_free(struct loop *loop);
/* Sets what the watch waits for; 0 stops it. Two watches may share a descriptor. */
void loop_watch(struct loop *loop, struct watch *watch, unsigned events);
/* Starts the timer, or moves it. It fires once. */
void loop_start_timer(struct loop *loop, struct timer *timer, uint64_t delay_ms);
void loop_stop_timer(struct loop *loop, struct timer *timer);
/* Waits for something to happen, and calls its callbacks. */
void loop_turn(struct loop *loop);
/* Turns the loop for that long. */
void loop_run_for(struct loop *loop, uint64_t duration_ms);

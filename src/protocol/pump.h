/* Moves bytes from one descriptor to another on the loop, with splice() where that cannot block.
 * It neither closes the descriptors nor changes their flags, so they may be the caller's own. */
#pragma once

#include "base/loop.h"

typedef void pump_observer(void *observer, const char *bytes, size_t length);

struct pump {
    /* Set before pump_start(). The callbacks may be NULL. */
    void *context;
    void (*ended)(void *context);   /* the source ended, or a side failed; may free the pump */
    void (*reached)(void *context); /* see pump_mark(); must not free the pump */
    size_t (*filter)(void *context, char *bytes, size_t length); /* returns the new length */
    /* Sees what has been passed on. For the bulk of a long and fast stream, `bytes` is NULL. */
    pump_observer *observe;
    void *observer;
    bool (*may_read)(void *context); /* false stops the pump, and leaves the bytes unread */

    bool running;
    bool marked;     /* the mark is still ahead */
    int write_error; /* the errno that ended it, if writing failed */
    int read_error;

    /* The pump's own. */
    struct loop *loop;
    struct watch source;
    struct watch sink;
    bool splices;
    bool sink_is_socket;
    bool sink_is_pipe;
    bool widened;
    char *bytes;
    size_t start;
    size_t end;
    uint64_t taken;
    bool mark_when_dry;
    uint64_t mark;
};

void pump_start(struct pump *pump, struct loop *loop, int source, int sink);
/* Calls no callback. Harmless on a pump that is not running. */
void pump_stop(struct pump *pump);
/* Calls `reached` once all that the source holds now, and at least `total` bytes in all, has been
 * written, unless the pump ends first. A terminal as the source must not block. */
void pump_mark(struct pump *pump, uint64_t total);

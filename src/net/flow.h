/* Bytes on their way from one socket to another, in a worker. */
#pragma once

#include "net/body.h"
#include "util/buffer.h"

#include <poll.h>

/* One of the two connections that a worker stands between. */
struct side {
    int fd;             /* non-blocking */
    struct buffer held; /* read, and not yet used */
    bool was_reset;     /* by the peer */
    bool is_shut;       /* the peer was sent our end */
};

enum flow_state {
    FLOW_READING,
    FLOW_WRITING,
    FLOW_DONE,
    FLOW_SOURCE_FAILED, /* it was reset, it ended early, or its framing is broken */
    FLOW_SINK_FAILED,
};

/* Sends `head`, then as much of `from` as `body` says. */
struct flow {
    struct side *from;
    struct side *to;
    struct buffer head;
    struct body body;
    enum flow_state state;
    size_t cleared; /* how many of the held bytes are to be sent */
    bool has_pipe;  /* bulk data goes through one, and is never copied */
    int pipe[2];
    size_t piped;
};

void flow_free(struct flow *flow);
#define AUTO_FLOW __attribute__((cleanup(flow_free)))

/* One recv() into the held bytes. */
ssize_t flow_receive(struct side *side);
/* Moves what it can without waiting. A new flow needs one call. */
void flow_advance(struct flow *flow);
bool flow_is_over(const struct flow *flow);
/* What to poll for. Here and below, the last flow may be NULL. */
struct pollfd flow_awaited(const struct flow *flow);
/* Waits until one of them can move, and moves it; false at the time-out. */
bool flow_advance_either(struct flow *first, struct flow *second, int idle_ms);
/* Advances both until `flow` is over; false if it failed, or nothing moved for that long. */
bool flow_finish(struct flow *flow, struct flow *meanwhile, int idle_ms);

/* Bytes on their way from one socket to another, in a worker. */
#pragma once

#include "base/buffer.h"
#include "formats/http_body.h"

#include <poll.h>

/* One of the two connections that a worker stands between. */
struct connection {
    int fd;             /* non-blocking */
    struct buffer held; /* read, and not yet used */
    bool was_reset;     /* by the peer */
    bool is_shut;       /* the peer was sent our end */
    /* Each may be NULL. */
    struct live_entry *entry; /* by which `qodersbx revoke` can cut it */
    struct ssl_st *tls;
    struct screen *screen; /* all that is passed on from it goes through this */
};

enum transfer_state {
    TRANSFER_READING,
    TRANSFER_WRITING,
    TRANSFER_DONE,
    TRANSFER_SOURCE_FAILED, /* it was reset, it ended early, or its framing is broken */
    TRANSFER_SINK_FAILED,
};

/* Sends `head`, then as much of `from` as `body` says. */
struct transfer {
    struct connection *from;
    struct connection *to;
    struct buffer head;
    struct http_body body;
    enum transfer_state state;
    size_t sendable; /* how many of the held bytes are to be sent */
    bool has_pipe;   /* bulk data goes through one, and is never copied */
    int pipe[2];
    size_t piped;
    bool is_chunked;  /* what was screened is to be put in chunks again */
    bool is_screened; /* to its end */
};

void transfer_free(struct transfer *transfer);
#define AUTO_TRANSFER __attribute__((cleanup(transfer_free)))

/* One recv() into the held bytes. */
ssize_t transfer_receive(struct connection *connection);
/* Moves what it can without waiting. A new transfer needs one call. */
void transfer_advance(struct transfer *transfer);
bool transfer_is_over(const struct transfer *transfer);
/* What to poll for. Here and below, the last transfer may be NULL. */
struct pollfd transfer_awaited(const struct transfer *transfer);
/* Waits until one of them can move, and moves it; false at the time-out. */
bool transfer_advance_either(struct transfer *first, struct transfer *second, int idle_ms);
/* Advances both until `transfer` is over; false if it failed, or nothing moved for that long. */
bool transfer_finish(struct transfer *transfer, struct transfer *meanwhile, int idle_ms);

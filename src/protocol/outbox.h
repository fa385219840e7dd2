/* The frames that wait to be written to a link, with the descriptors that go along. */
#pragma once

#include "protocol/frame.h"

struct outbox {
    struct loop *loop;
    struct watch watch;
    struct buffer bytes;
    size_t written; /* of `bytes` */
    struct attachment *first;
    struct attachment *last;
    bool broken; /* the other side is gone; the reader will find that out */
    void (*emptied)(void *context);
    void *context;
};

void outbox_start(struct outbox *outbox, struct loop *loop, int fd);
/* Writes what it can without waiting, and drops the rest. Leaves the descriptor open. */
void outbox_stop(struct outbox *outbox);
/* Takes over the descriptors, which go with the next frame that is added. */
void outbox_attach(struct outbox *outbox, const int *fds, size_t count);
void outbox_add(struct outbox *outbox, const struct frame *frame, const void *payload);
/* For filling a payload in place: room for it, then the frame that it belongs to. */
char *outbox_reserve(struct outbox *outbox, size_t size);
void outbox_commit(struct outbox *outbox, const struct frame *frame);
void outbox_flush(struct outbox *outbox);
size_t outbox_backlog(const struct outbox *outbox);

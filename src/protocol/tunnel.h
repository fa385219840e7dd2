/* Descriptors carried over a link that cannot hand them over. Each direction has a window: no more
 * is sent than the other side has room for, so a stalled stream holds up no other. */
#pragma once

#include "protocol/outbox.h"

struct tunnels {
    struct outbox *outbox;
    bool (*make_pipe)(int ends[2]); /* may be NULL */
    struct tunnel *first;
    size_t count;
    /* Both sides number tunnels in the order of sending. An id is odd for the side that sent. */
    uint32_t sent;
    uint32_t received;
};

/* Takes over a descriptor that is being sent. */
void tunnel_open(struct tunnels *tunnels, const struct descriptor *descriptor);
/* Makes the stand-in for one that was received. */
struct descriptor tunnel_accept(struct tunnels *tunnels, enum descriptor_use use);
/* False if the frame breaks the protocol. */
bool tunnel_receive(struct tunnels *tunnels, const struct frame *frame, const char *payload);
/* To be called when the outbox has emptied. */
void tunnel_resume_all(struct tunnels *tunnels);
void tunnel_close_all(struct tunnels *tunnels);
uint64_t tunnel_total(const struct tunnels *tunnels, uint32_t id);

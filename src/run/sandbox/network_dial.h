/* Asks init for connections to ports on its loopback. It sends a socket of the sandbox's own, so
 * that none of the host's ever gets inside. */
#pragma once

#include "run/sandbox/peer.h"

/* Takes over both sockets. */
typedef void network_dial_joiner(void *context, int inside, int outside);

struct network_dial {
    struct peer *peer;
    network_dial_joiner *join;
    void *context;
    struct network_call *calls;
    size_t call_count;
    uint32_t last_ticket;
    /* Of the last probe. */
    enum { DIAL_UNANSWERED, DIAL_OPEN, DIAL_CLOSED } probed;
};

void network_dial_start(struct network_dial *dial, struct peer *peer, network_dial_joiner *join,
                        void *context);
/* Takes over `outside`, and joins it to the port, or closes it. */
void network_dial_for(struct network_dial *dial, uint16_t port, int outside);
/* Turns the loop until init has said whether anything listens; false if it is lost. */
bool network_dial_probe(struct network_dial *dial, uint16_t port);
void network_dial_stop(struct network_dial *dial);

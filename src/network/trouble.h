/* What the user must hear of a connection. */
#pragma once

#include "formats/domain.h"

enum trouble_kind {
    TROUBLE_NONE,
    TROUBLE_REFUSED, /* by our rules */
    TROUBLE_FAILED,  /* the next proxy or the server is out of reach, or cannot be trusted */
    TROUBLE_WAITS,   /* for `qodersbx allow` */
    /* These are only for the record, so nobody waits for them. The line is a host, or a key's name.
     */
    TROUBLE_REACHED,
    TROUBLE_KEY_SENT,
};

/* The two ports of the client's connection, inside the sandbox. */
struct trouble_source {
    uint16_t client_port;
    uint16_t server_port;
};

struct trouble {
    enum trouble_kind kind;
    struct domain target;
    struct domain unlisted; /* what `qodersbx allow` would have to name; may be empty */
    char remedy[2 * sizeof(struct domain_text)]; /* the options that would allow it, or "" */
    struct error line;
    struct trouble_source source;
};

typedef void trouble_sink(void *context, const struct trouble *trouble);

/* A sink for workers, whose context points to a packet socket. It waits until the receiver has
 * closed the descriptor that comes along, so that the client is still there to be traced, and its
 * command cannot end before the line is out. */
trouble_sink trouble_post;

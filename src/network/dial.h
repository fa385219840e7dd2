/* Resolving and connecting, for a worker: both wait. */
#pragma once

#include "formats/domain.h"

enum { DIAL_ADDRESSES_MAX = 8 };

struct addresses {
    struct address items[DIAL_ADDRESSES_MAX];
    size_t count;
};

/* IPv6 and IPv4 alternate in the result. Returns NULL, or why there is none. */
const char *dial_resolve(const struct domain *domain, struct addresses *addresses);
/* Tries each in turn, without giving up on slow ones. The first socket to connect, or -1 with
 * errno. */
int dial_connect(const struct addresses *addresses, uint16_t port);
int dial_loopback(uint16_t port);

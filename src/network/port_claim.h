/* Marks a port on the host's loopback as some sandbox's, for all users and until the descriptor is
 * closed. --network localhost passes such ports over. */
#pragma once

#include "base/base.h"

/* -1, with EADDRINUSE, if the port is claimed already. */
int port_claim_take(uint16_t port);
/* True too if that cannot be told. */
bool port_claim_is_held(uint16_t port);

/* Init's end of the network: ports on the sandbox's loopback whose connections go to the host, and
 * connections to them that the host asks for. Sockets only ever travel outwards.
 *
 * A listener is known by the `id` of its MESSAGE_LISTEN. Where that is more than a port, the
 * payload is the one address to listen on. */
#pragma once

#include "protocol/channel.h"

void relay_start(struct loop *loop, struct channel *channel);

/* Init's end of the network: ports on the sandbox's loopback whose connections go to the host, and
 * connections to them that the host asks for. Sockets only ever travel outwards. */
#pragma once

#include "protocol/channel.h"

void relay_start(struct loop *loop, struct channel *channel);

/* Tells the host which command has made a connection. It asks only when it has a line to say. */
#pragma once

#include "protocol/channel.h"
#include "protocol/setup.h"

void trace_start(struct channel *channel, const struct setup *setup);
/* The command that has a UDP socket at this port, or 0. */
uint32_t trace_datagram(uint16_t port);
/* Whether any process but init listens on a TCP port. */
bool trace_finds_listener(void);

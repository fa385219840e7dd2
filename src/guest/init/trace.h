/* Tells the host which command has made a connection. It asks only when it has a line to say. */
#pragma once

#include "protocol/channel.h"
#include "protocol/setup.h"

void trace_start(struct channel *channel, const struct setup *setup);

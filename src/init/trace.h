/* Tells the host which command has made a connection. It asks only when it has a line to say. */
#pragma once

#include "channel/channel.h"
#include "channel/setup.h"

void trace_start(struct channel *channel, const struct setup *setup);

/* In a sandbox with no route out: tells the host of each name that a command looks up, and of each
 * loopback port that refuses it. Nothing is let through, so a socket that is missing costs only a
 * message. */
#pragma once

#include "protocol/channel.h"

enum { ATTEMPTS_NAMES, ATTEMPTS_PORTS, ATTEMPTS_SOCKETS };

/* Needs NET_BIND_SERVICE and NET_RAW in the sandbox's network. A socket that fails is -1. */
void attempts_open(int sockets[ATTEMPTS_SOCKETS]);
void attempts_start(struct loop *loop, struct channel *channel,
                    const int sockets[ATTEMPTS_SOCKETS]);
/* Before a command's end is reported. */
void attempts_catch_up(void);

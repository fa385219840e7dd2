/* In a sandbox with no route out: passes each DNS query to the host, unread, and tells it of each
 * local port that refuses a connection. A query's `id` is the command that asked, or 0. Nothing is
 * let through, so a socket that is missing opens nothing. */
#pragma once

#include "protocol/channel.h"

enum { ATTEMPTS_NAMES, ATTEMPTS_PORTS, ATTEMPTS_SOCKETS };

/* Needs NET_BIND_SERVICE and NET_RAW in the sandbox's network. A socket that fails is -1. */
void attempts_open(int sockets[ATTEMPTS_SOCKETS]);
void attempts_start(struct loop *loop, struct channel *channel,
                    const int sockets[ATTEMPTS_SOCKETS]);
/* Before a command's end is reported. */
void attempts_catch_up(void);

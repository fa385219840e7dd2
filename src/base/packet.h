/* Whole messages, with a few descriptors, between our own processes on the host. */
#pragma once

#include "base/base.h"

#include <sys/types.h>

enum { PACKET_DESCRIPTORS = 3 };

bool packet_make_pair(int ends[2]);
/* Sends copies of the descriptors, up to the first that is -1. `fds` may be NULL. */
bool packet_send(int socket, const void *bytes, size_t length, const int fds[PACKET_DESCRIPTORS]);
/* As recv(). A descriptor that did not come is -1. */
ssize_t packet_receive(int socket, void *bytes, size_t size, int fds[PACKET_DESCRIPTORS],
                       int flags);
/* Whether the peer is this user, and in no sandbox: a sandbox has the owner's id, but never the
 * owner's PID namespace. */
bool packet_is_from_owner(int socket);

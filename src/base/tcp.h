/* TCP sockets, all non-blocking. Failures return -1 or false, with the cause in errno. */
#pragma once

#include "base/address.h"

/* 127.0.0.1, then ::1. */
extern const struct address tcp_loopbacks[2];

int tcp_listen(const struct address *address, uint16_t port);
/* Listens on both loopback addresses; fds[1] is -1 where there is no IPv6. */
bool tcp_listen_on_loopback(uint16_t port, int fds[2]);
int tcp_accept(int listener);
/* 0 if the peer is gone. */
uint16_t tcp_peer_port(int fd);
/* The socket becomes writable when tcp_is_connected() can tell how it went. */
int tcp_begin_connect(const struct address *address, uint16_t port);
bool tcp_is_connected(int fd);
/* Makes a descriptor from a sandbox non-blocking; false unless it is a stream socket. */
bool tcp_adopt(int fd);

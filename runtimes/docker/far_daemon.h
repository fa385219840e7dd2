/* A Docker daemon on another machine. Each connection to it is a socket of ours, with ssh or a
 * process that speaks TLS at its other end, so the Engine API's code serves as it is. */
#pragma once

#include "runtimes/runtime.h"
#include <sys/socket.h>

/* Whether it is an address such as ssh://HOST, and no socket's path. */
bool far_daemon_is(const char *address);
/* Contacts nobody. `certificates` is the folder with ca.pem, cert.pem and key.pem. */
void far_daemon_probe(struct arena *arena, const struct settings *settings, struct setting host,
                      const char *certificates, struct probe *probe);
/* Gives an address, and its length or 0, at which one connection of this process leads to the
 * daemon that was probed. */
socklen_t far_daemon_listen(struct sockaddr *address);
/* What ssh, or TLS, has said. */
const char *far_daemon_complaint(struct arena *arena);

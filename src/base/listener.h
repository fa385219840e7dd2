/* A port on the loopback, served from the loop. */
#pragma once

#include "base/address.h"
#include "base/loop.h"

struct listener {
    /* Set before listener_start(). The callback takes over the connection. */
    uint16_t port;
    void (*accepted)(struct listener *listener, int fd);

    struct loop *loop;
    struct listener_socket {
        struct listener *owner;
        struct watch watch;
    } sockets[2];
    struct timer pause;
};

/* At both loopback addresses, or else at `only`. The cause of a failure is left in errno, and there
 * is then nothing to stop. */
bool listener_start(struct listener *listener, struct loop *loop, const struct address *only);
/* The same with sockets that listen already, and do not block. The second may be -1. */
void listener_take(struct listener *listener, struct loop *loop, const int fds[2]);
void listener_stop(struct listener *listener);

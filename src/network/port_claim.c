/* A claim is an abstract socket's name, which has the same scope as the port and leaves nothing
 * behind. */
#include "network/port_claim.h"

#include "base/address.h"

#include <poll.h>
#include <stdio.h>

/* The holder may be a warm sandbox that is just making way for this one. */
enum { TRIES = 50, PAUSE_MS = 20 };

static socklen_t name_of(uint16_t port, struct sockaddr_un *name)
{
    char text[sizeof "@qodersbx/port/65535"];
    snprintf(text, sizeof text, "@qodersbx/port/%u", port);
    return address_to_unix(text, name);
}

int port_claim_take(uint16_t port)
{
    struct sockaddr_un name;
    socklen_t size = name_of(port, &name);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    for (int try = 1; bind(fd, (struct sockaddr *)&name, size) < 0; try++) {
        if (errno != EADDRINUSE || try == TRIES)
            return -1;
        poll(NULL, 0, PAUSE_MS);
    }
    return fd_take(&fd);
}

bool port_claim_is_held(uint16_t port)
{
    struct sockaddr_un name;
    socklen_t size = name_of(port, &name);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    return fd < 0 || connect(fd, (struct sockaddr *)&name, size) == 0 || errno != ECONNREFUSED;
}

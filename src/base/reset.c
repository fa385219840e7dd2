#include "base/reset.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

bool reset_must_wait(int fd)
{
    int unsent = 0;
    bool has_hung_up = poll(&(struct pollfd){.fd = fd}, 1, 0) > 0;
    return !has_hung_up && ioctl(fd, TIOCOUTQ, &unsent) == 0 && unsent > 0;
}

/* Each kind of socket refuses or ignores the calls that are not for it. */
void reset_send(int fd)
{
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    /* gVisor on the host's network stack ignores SO_LINGER. */
    (void)!connect(fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr));
    (void)!bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t));
}

bool reset_was_met(int fd, int cause)
{
    struct sockaddr peer = {0};
    socklen_t size = sizeof peer;
    if (getpeername(fd, &peer, &size) == 0 && peer.sa_family == AF_UNIX)
        return size > sizeof(sa_family_t);
    /* EPIPE says that the peer had sent its end before it went. */
    return cause && cause != EPIPE;
}

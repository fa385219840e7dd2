#include "base/tcp.h"

#include <fcntl.h>
#include <netinet/tcp.h>

const struct address tcp_loopbacks[2] = {{{[10] = 0xff, 0xff, 127, 0, 0, 1}}, {{[15] = 1}}};

static void turn_on(int fd, int level, int option)
{
    setsockopt(fd, level, option, &(int){1}, sizeof(int));
}

/* An accepted socket inherits these options. */
static int open_socket(const union address_socket *where)
{
    int fd = socket(where->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    /* A relay must not hold small writes back: the sender has decided already. */
    if (fd >= 0)
        turn_on(fd, IPPROTO_TCP, TCP_NODELAY);
    return fd;
}

/* A loopback has no bottleneck, and the host's choice may be BBR, which sets a timer for each
 * burst. Every kernel has Reno. */
static void stop_pacing(int fd)
{
    static const char name[] = "reno";
    setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, name, sizeof name - 1);
}

int tcp_listen(const struct address *address, uint16_t port)
{
    union address_socket where;
    socklen_t size = address_to_socket(address, port, &where);
    AUTO_CLOSE int fd = open_socket(&where);
    if (fd < 0)
        return -1;
    turn_on(fd, SOL_SOCKET, SO_REUSEADDR);
    /* For an IPv6 address that is local by a route alone. */
    if (!address_is_ipv4(address) && !address_is_within(address, &tcp_loopbacks[1], ADDRESS_BITS))
        turn_on(fd, IPPROTO_IP, IP_FREEBIND);
    stop_pacing(fd);
    return bind(fd, &where.any, size) < 0 || listen(fd, SOMAXCONN) < 0 ? -1 : fd_take(&fd);
}

bool tcp_listen_on_loopback(uint16_t port, int fds[2])
{
    fds[0] = tcp_listen(&tcp_loopbacks[0], port);
    fds[1] = fds[0] < 0 ? -1 : tcp_listen(&tcp_loopbacks[1], port);
    if (fds[1] < 0 && errno == EADDRINUSE)
        fd_close(&fds[0]);
    return fds[0] >= 0;
}

int tcp_accept(int listener)
{
    return accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

uint16_t tcp_peer_port(int fd)
{
    union address_socket peer = {0};
    getpeername(fd, &peer.any, &(socklen_t){sizeof peer});
    return ntohs(peer.any.sa_family == AF_INET ? peer.ipv4.sin_port : peer.ipv6.sin6_port);
}

int tcp_begin_connect(const struct address *address, uint16_t port)
{
    union address_socket where;
    socklen_t size = address_to_socket(address, port, &where);
    AUTO_CLOSE int fd = open_socket(&where);
    if (fd < 0)
        return -1;
    turn_on(fd, SOL_SOCKET, SO_KEEPALIVE);
    return connect(fd, &where.any, size) < 0 && errno != EINPROGRESS ? -1 : fd_take(&fd);
}

static int option_of(int fd, int option)
{
    int value;
    socklen_t size = sizeof(value);
    return getsockopt(fd, SOL_SOCKET, option, &value, &size) < 0 ? -1 : value;
}

bool tcp_is_connected(int fd)
{
    int failure = option_of(fd, SO_ERROR);
    if (failure > 0)
        errno = failure;
    return !failure;
}

bool tcp_adopt(int fd)
{
    return option_of(fd, SO_TYPE) == SOCK_STREAM && fcntl(fd, F_SETFL, O_NONBLOCK) == 0;
}

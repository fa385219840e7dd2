#include "base/listener.h"

#include "base/tcp.h"

enum { PAUSE_MS = 50 };

static void watch_all(struct listener *listener, unsigned events)
{
    for (size_t i = 0; i < COUNT_OF(listener->sockets); i++)
        if (listener->sockets[i].watch.fd >= 0)
            loop_watch(listener->loop, &listener->sockets[i].watch, events);
}

static void resume(void *listener)
{
    watch_all(listener, LOOP_READ);
}

static void on_connection(void *context, UNUSED unsigned events)
{
    const struct listener_socket *socket = context;
    struct listener *listener = socket->owner;
    int fd = tcp_accept(socket->watch.fd);
    if (fd >= 0) {
        listener->accepted(listener, fd);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        /* Out of descriptors. The connection stays queued, and would wake us without end. */
        watch_all(listener, 0);
        loop_start_timer(listener->loop, &listener->pause, PAUSE_MS);
    }
}

void listener_take(struct listener *listener, struct loop *loop, const int fds[2])
{
    listener->loop = loop;
    listener->pause = (struct timer){.expired = resume, .context = listener};
    for (size_t i = 0; i < COUNT_OF(listener->sockets); i++)
        listener->sockets[i] = (struct listener_socket){
            listener, {.fd = fds[i], .ready = on_connection, .context = &listener->sockets[i]}};
    resume(listener);
}

bool listener_start(struct listener *listener, struct loop *loop, const struct address *only)
{
    int fds[COUNT_OF(listener->sockets)] = {-1, -1};
    if (only ? (fds[0] = tcp_listen(only, listener->port)) < 0
             : !tcp_listen_on_loopback(listener->port, fds))
        return false;
    listener_take(listener, loop, fds);
    return true;
}

void listener_stop(struct listener *listener)
{
    loop_stop_timer(listener->loop, &listener->pause);
    watch_all(listener, 0);
    for (size_t i = 0; i < COUNT_OF(listener->sockets); i++)
        fd_close(&listener->sockets[i].watch.fd);
}

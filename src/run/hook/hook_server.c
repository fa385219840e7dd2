#include "run/hook/hook_server.h"
#include "base/packet.h"
#include "protocol/setup.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { MOST_CONNECTIONS = 64, MOST_BYTES = 64 << 20, PATIENCE_MS = 60000, READ_STEP = 65536 };
enum { GATE_PATIENCE_MS = 15000 };

struct hook_connection {
    struct hook_connection *next;
    struct hook_server *server;
    struct watch watch;
    struct timer deadline;
    struct buffer request;
    struct buffer reply; /* what is still to be sent */
};

static void close_connection(void *context)
{
    struct hook_connection *connection = context;
    struct hook_server *server = connection->server;
    struct hook_connection **link = &server->first;
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    server->held_bytes -= connection->request.length;
    loop_watch(server->peer->loop, &connection->watch, 0);
    loop_stop_timer(server->peer->loop, &connection->deadline);
    close(connection->watch.fd);
    buffer_free(&connection->request);
    buffer_free(&connection->reply);
    free(connection);
}

/* Both return false once the connection is done with. */
static bool send_reply(struct hook_connection *connection)
{
    struct buffer *reply = &connection->reply;
    ssize_t sent =
        send(connection->watch.fd, reply->bytes, reply->length, MSG_DONTWAIT | MSG_NOSIGNAL);
    buffer_consume(reply, sent > 0 ? (size_t)sent : 0);
    loop_watch(connection->server->peer->loop, &connection->watch, LOOP_WRITE);
    return sent < 0 ? errno == EAGAIN : reply->length > 0;
}

static bool receive_request(struct hook_connection *connection)
{
    struct hook_server *server = connection->server;
    struct buffer *request = &connection->request;
    ssize_t got =
        recv(connection->watch.fd, buffer_reserve(request, READ_STEP), READ_STEP, MSG_DONTWAIT);
    if (got < 0)
        return errno == EAGAIN;
    buffer_commit(request, (size_t)got);
    server->held_bytes += (size_t)got;
    if (got)
        return server->held_bytes <= MOST_BYTES;
    buffer_add_char(&connection->reply, 0);
    int status = server->answer(server->context, request, &connection->reply);
    connection->reply.bytes[0] = (char)status;
    return send_reply(connection);
}

static void on_ready(void *context, UNUSED unsigned events)
{
    struct hook_connection *connection = context;
    if (!(connection->reply.length ? send_reply(connection) : receive_request(connection)))
        close_connection(connection);
}

static bool on_connection(void *context, struct message *message)
{
    struct hook_server *server = context;
    size_t count = 0;
    for (const struct hook_connection *each = server->first; each; each = each->next)
        count++;
    if (message->descriptor_count != 1)
        return false;
    if (message->id == SETUP_SERVER_ID) {
        packet_send(server->gate, server->session, strlen(server->session),
                    (int[]){message->descriptors[0].fd, -1, -1});
        return true;
    }
    if (!server->answer || count == MOST_CONNECTIONS || message->descriptors[0].fd < 0)
        return true;
    struct hook_connection *connection = memory_new(sizeof *connection);
    *connection =
        (struct hook_connection){.next = server->first,
                                 .server = server,
                                 .watch = {.fd = fd_take(&message->descriptors[0].fd),
                                           .ready = on_ready,
                                           .context = connection},
                                 .deadline = {.expired = close_connection, .context = connection}};
    server->first = connection;
    loop_watch(server->peer->loop, &connection->watch, LOOP_READ);
    loop_start_timer(server->peer->loop, &connection->deadline, PATIENCE_MS);
    return true;
}

void hook_server_start(struct hook_server *server)
{
    channel_on(server->peer->channel, MESSAGE_HOOK, on_connection, server);
    channel_send(server->peer->channel, MESSAGE_HOOK, 0, NULL);
    if (server->gate >= 0)
        channel_send(server->peer->channel, MESSAGE_HOOK, SETUP_SERVER_ID, NULL);
}

void hook_server_stop(struct hook_server *server)
{
    server->answer = NULL;
    for (struct hook_connection *each = server->first, *next; each; each = next) {
        next = each->next;
        close_connection(each);
    }
}

void hook_server_close_gate(struct hook_server *server)
{
    if (server->gate >= 0 && shutdown(server->gate, SHUT_WR) == 0)
        poll(&(struct pollfd){.fd = server->gate, .events = POLLIN}, 1, GATE_PATIENCE_MS);
}

#include "guest/init/relay.h"

#include "base/listener.h"
#include "base/tcp.h"
#include "protocol/setup.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/un.h>

struct port {
    struct listener listener; /* first, so that it leads to the rest */
    struct port *next;
    uint32_t id;
};

struct relay_call {
    struct watch watch;
    uint32_t ticket;
    uint16_t port;
    size_t tried; /* of the loopback's addresses */
};

static struct {
    struct loop *loop;
    struct channel *channel;
    struct port *ports;
} relay;

static void send_socket(enum message_type type, uint32_t id, const struct buffer *payload, int fd)
{
    struct descriptor socket = {.fd = fd, .use = USE_SOCKET};
    channel_send_descriptors(relay.channel, type, id, payload, &socket, fd >= 0);
}

static void on_accepted(struct listener *listener, int fd)
{
    AUTO_BUFFER struct buffer client = {0};
    wire_put_u32(&client, tcp_peer_port(fd));
    send_socket(MESSAGE_ACCEPTED, ((struct port *)listener)->id, &client, fd);
}

static bool on_listen(UNUSED void *context, struct message *message)
{
    struct port *port = memory_new(sizeof *port);
    port->listener = (struct listener){.port = (uint16_t)message->id, .accepted = on_accepted};
    port->id = message->id;
    if (listener_start(&port->listener, relay.loop,
                       port->id > UINT16_MAX ? wire_take(&message->payload, sizeof(struct address))
                                             : NULL)) {
        port->next = relay.ports;
        relay.ports = port;
        return true;
    }
    AUTO_BUFFER struct buffer cause = {0};
    wire_put_u32(&cause, (uint32_t)errno);
    channel_send(relay.channel, MESSAGE_UNLISTEN, message->id, &cause);
    free(port);
    return true;
}

static bool on_unlisten(UNUSED void *context, struct message *message)
{
    struct port **link = &relay.ports;
    while (*link && (*link)->id != message->id)
        link = &(*link)->next;
    struct port *port = *link;
    if (port) {
        *link = port->next;
        listener_stop(&port->listener);
        free(port);
    }
    return true;
}

static void answer(struct relay_call *call)
{
    send_socket(MESSAGE_DIALLED, call->ticket, NULL, call->watch.fd);
    free(call);
}

static void try_next_address(struct relay_call *call)
{
    while (call->watch.fd < 0 && call->tried < COUNT_OF(tcp_loopbacks))
        call->watch.fd = tcp_begin_connect(&tcp_loopbacks[call->tried++], call->port);
    if (call->watch.fd >= 0)
        loop_watch(relay.loop, &call->watch, LOOP_WRITE);
    else
        answer(call);
}

static void on_settled(void *context, UNUSED unsigned events)
{
    struct relay_call *call = context;
    loop_watch(relay.loop, &call->watch, 0);
    if (tcp_is_connected(call->watch.fd)) {
        answer(call);
        return;
    }
    fd_close(&call->watch.fd);
    try_next_address(call);
}

static bool on_dial(UNUSED void *context, struct message *message)
{
    struct relay_call *call = memory_new(sizeof *call);
    *call = (struct relay_call){.watch = {.fd = -1, .ready = on_settled, .context = call},
                                .ticket = message->id,
                                .port = (uint16_t)wire_get_u32(&message->payload)};
    try_next_address(call);
    return wire_is_whole(&message->payload);
}

static void on_hook_call(struct listener *listener, int fd)
{
    send_socket(MESSAGE_HOOK, ((struct port *)listener)->id, NULL, fd);
}

static bool on_hook(UNUSED void *context, struct message *message)
{
    static const struct sockaddr_un addresses[] = {
        {AF_UNIX, SETUP_HOOK_SOCKET}, [SETUP_SERVER_ID] = {AF_UNIX, SETUP_SERVER_SOCKET}};
    static struct port hooks[COUNT_OF(addresses)];
    if (message->id >= COUNT_OF(hooks) || hooks[message->id].listener.accepted)
        return false;
    const struct sockaddr_un *address = &addresses[message->id];
    hooks[message->id] = (struct port){.listener.accepted = on_hook_call, .id = message->id};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || bind(fd, (const struct sockaddr *)address, sizeof *address) < 0 ||
        chmod(address->sun_path, 0666) < 0 || listen(fd, SOMAXCONN) < 0)
        channel_send_text(relay.channel, MESSAGE_FAILED, 0, "cannot listen for the agent's hook");
    else
        listener_take(&hooks[message->id].listener, relay.loop, (int[]){fd, -1});
    return true;
}

void relay_start(struct loop *loop, struct channel *channel)
{
    relay.loop = loop;
    relay.channel = channel;
    channel_on(channel, MESSAGE_LISTEN, on_listen, NULL);
    channel_on(channel, MESSAGE_UNLISTEN, on_unlisten, NULL);
    channel_on(channel, MESSAGE_HOOK, on_hook, NULL);
    channel_on(channel, MESSAGE_DIAL, on_dial, NULL);
}

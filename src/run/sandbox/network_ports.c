#include "run/sandbox/network_ports.h"

#include "base/listener.h"
#include "network/port_claim.h"
#include "policy/plan/plan.h"

#include <stdlib.h>
#include <string.h>

struct publication {
    struct listener listener; /* first, so that it leads to the rest */
    struct publication *next;
    struct network_dial *dial;
    uint16_t inside;
    int claim;
};

uint16_t network_ports_host_at(const struct port_pairs *host_ports, uint32_t inside)
{
    EACH (each, host_ports)
        if (each->inside == inside)
            return each->host;
    return 0;
}

/* Removes the pair that has either number. */
static void forget(struct port_pairs *list, uint16_t host, uint16_t inside)
{
    EACH (each, list)
        if (each->host == host || each->inside == inside) {
            *each = list->items[--list->count];
            list->items[list->count] = (struct port_pair){0};
            return;
        }
}

bool network_ports_on_not_listening(void *context, struct message *message)
{
    struct network_ports *ports = context;
    int cause = (int)wire_get_u32(&message->payload);
    if (!wire_is_whole(&message->payload) || message->id > UINT16_MAX)
        return false;
    if (network_ports_host_at(&ports->now.host_ports, message->id)) {
        ports->refused = (uint16_t)message->id;
        ports->cause = cause;
        forget(&ports->now.host_ports, 0, ports->refused);
    } else if (ports->mirror) {
        network_mirror_yield(ports->mirror, (uint16_t)message->id);
    }
    return true;
}

static void on_visitor(struct listener *listener, int fd)
{
    const struct publication *publication = (const struct publication *)listener;
    network_dial_for(publication->dial, publication->inside, fd);
}

/* With 0, every port. */
static void unpublish(struct network_ports *ports, uint16_t host)
{
    for (struct publication **link = &ports->publications, *each; (each = *link);) {
        if (host && each->listener.port != host) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        listener_stop(&each->listener);
        close(each->claim);
        free(each);
    }
}

static bool listen_on_host(struct network_ports *ports, struct port_pair port, struct error *error)
{
    AUTO_CLOSE int claim = port_claim_take(port.host);
    struct publication *publication = memory_new(sizeof *publication);
    *publication = (struct publication){.listener = {.port = port.host, .accepted = on_visitor},
                                        .next = ports->publications,
                                        .dial = ports->dial,
                                        .inside = port.inside};
    if (claim >= 0 && listener_start(&publication->listener, ports->dial->peer->loop, NULL)) {
        publication->claim = fd_take(&claim);
        ports->publications = publication;
        return true;
    }
    if (errno != EADDRINUSE)
        error_errno(error, "cannot publish on the host's port %u", port.host);
    else
        error_set(error, "the host's port %u is in use by %s", port.host,
                  claim < 0 ? "another sandbox (see `qodersbx ps`)" : "another program");
    free(publication);
    return error_hint(error, "choose another with --publish PORT:%u", port.inside);
}

static bool needs_relay(const struct network_ports *ports, struct port_pair port)
{
    return !ports->shares_loopback || port.host != port.inside;
}

static bool publish(struct network_ports *ports, struct port_pair port, struct error *error)
{
    EACH (each, &ports->now.published)
        if (each->host == port.host && each->inside == port.inside)
            return true;
    unpublish(ports, port.host);
    forget(&ports->now.published, port.host, 0);
    if (needs_relay(ports, port) && !listen_on_host(ports, port, error))
        return false;
    PUSH(&ports->arena, &ports->now.published, port);
    return true;
}

/* A port that led both ways would pass one connection round without end. */
static bool check_directions(const struct port_pairs *published, const struct port_pairs *shown,
                             struct error *error)
{
    EACH (port, published)
        EACH (other, shown)
            if (other->inside == port->inside || other->host == port->host)
                return error_set(error, "--publish %u:%u and --host-port name the same port",
                                 port->host, port->inside);
    return true;
}

static bool check_ports(const struct network_settings *now, const struct network_settings *wanted,
                        struct error *error)
{
    if (!check_directions(&wanted->published, &wanted->host_ports, error))
        return error_hint(error, "drop one");
    if (!check_directions(&wanted->published, &now->host_ports, error) ||
        !check_directions(&now->published, &wanted->host_ports, error))
        return error_hint(error, "an earlier call gave one, and `qodersbx stop` ends that");
    EACH (port, &wanted->host_ports) {
        uint16_t host = network_ports_host_at(&now->host_ports, port->inside);
        if (host && host != port->host)
            return error_set(error,
                             "port %u of the warm sandbox still leads to the host's %u; choose "
                             "another with --host-port %u:N, or run `qodersbx stop`",
                             port->inside, host, port->host);
    }
    if (now->mode == NETWORK_PROXIED &&
        (network_ports_host_at(&wanted->host_ports, PLAN_PROXY_PORT) ||
         network_ports_host_at(&wanted->published, PLAN_PROXY_PORT)))
        return error_set(error,
                         "port %d is the proxy's inside the sandbox; give --host-port or "
                         "--publish another",
                         PLAN_PROXY_PORT);
    return true;
}

/* Init answers in order, so after the probe we have heard of any port that it cannot take. */
static bool listen_inside(struct network_ports *ports, size_t first, struct error *error)
{
    const struct port_pairs *shown = &ports->now.host_ports;
    struct peer *peer = ports->dial->peer;
    for (size_t i = first; i < shown->count; i++)
        if (needs_relay(ports, shown->items[i]))
            channel_send(peer->channel, MESSAGE_LISTEN, shown->items[i].inside, NULL);
    ports->refused = 0;
    network_dial_probe(ports->dial, 0);
    if (peer->lost) {
        *error = peer->fault;
        return false;
    }
    return !ports->refused ||
           error_set(error,
                     "cannot listen on port %u inside the sandbox: %s; choose another with "
                     "--host-port HOST:N",
                     ports->refused, strerror(ports->cause));
}

bool network_ports_open(struct network_ports *ports, const struct network_settings *wanted,
                        struct error *error)
{
    struct port_pairs *shown = &ports->now.host_ports;
    size_t before = shown->count;
    if (!check_ports(&ports->now, wanted, error))
        return false;
    EACH (port, &wanted->published)
        if (!publish(ports, *port, error))
            return false;
    EACH (port, &wanted->host_ports)
        if (!network_ports_host_at(shown, port->inside))
            PUSH(&ports->arena, shown, *port);
    size_t added = shown->count - before;
    if (ports->mirror)
        network_mirror_refresh(ports->mirror); /* it lets go of these */
    return !added || listen_inside(ports, before, error);
}

void network_ports_close_host_port(struct network_ports *ports, uint16_t inside)
{
    forget(&ports->now.host_ports, 0, inside);
    channel_send(ports->dial->peer->channel, MESSAGE_UNLISTEN, inside, NULL);
}

void network_ports_unpublish(struct network_ports *ports)
{
    unpublish(ports, 0);
    ports->now.published = (struct port_pairs){0};
}

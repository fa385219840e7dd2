#include "run/sandbox/network.h"

#include "base/clock.h"
#include "base/listener.h"
#include "base/tcp.h"
#include "network/connection.h"
#include "network/dial.h"
#include "network/port_claim.h"
#include "network/proxy.h"
#include "run/sandbox/network_command.h"
#include "run/sandbox/network_mirror.h"
#include "run/sandbox/network_report.h"

#include <stdlib.h>
#include <string.h>

enum { DRAIN_MS = 5000, DRAIN_STEP_MS = 1 };

struct publication {
    struct listener listener; /* first, so that it leads to the rest */
    struct network *network;
    uint16_t inside;
    int claim;
};

struct network {
    struct peer *peer;
    const struct network_settings *settings;
    bool shares_loopback; /* the sandbox's is the host's */
    struct workers *workers;
    bool said_crowded;
    bool is_warm;
    struct proxy *proxy;
    struct network_report *reports;
    struct network_command *command;
    struct network_mirror *mirror;
    struct network_dial dial;
    struct publication *publications;
    size_t publication_count;
};

static void start_job(struct network *network, struct worker_task job)
{
    if (workers_start(network->workers, job) || network->said_crowded)
        return;
    network->said_crowded = true;
    event_warning("the sandbox has too many connections at once (%zu); further ones are closed",
                  workers_count(network->workers));
}

static void join(struct worker_task *job)
{
    AUTO_CONNECTION struct connection inside = {.fd = fd_take(&job->inside)};
    AUTO_CONNECTION struct connection outside = {.fd = job->port ? dial_loopback(job->port)
                                                                 : fd_take(&job->outside)};
    if (outside.fd >= 0)
        connection_join(&inside, &outside);
    else
        connection_reset(&inside); /* the nearest thing to a refusal */
}

static void on_dialled(void *network, int inside, int outside)
{
    start_job(network, (struct worker_task){.run = join, .inside = inside, .outside = outside});
}

/* The host's port that is seen inside as this one, or 0. */
static uint16_t host_port_at(const struct network_settings *settings, uint32_t inside)
{
    EACH (each, &settings->host_ports)
        if (each->inside == inside)
            return each->host;
    return 0;
}

static bool on_accepted(void *context, struct message *message)
{
    struct network *network = context;
    uint16_t client_port = (uint16_t)wire_get_u32(&message->payload);
    if (!wire_is_whole(&message->payload) || message->descriptor_count != 1 ||
        message->id > UINT16_MAX)
        return false;
    uint16_t port = (uint16_t)message->id;
    uint16_t listed = host_port_at(network->settings, port);
    struct worker_task job = {.run = join, .outside = -1, .port = listed ? listed : port};
    if (network->proxy && port == PLAN_PROXY_PORT)
        job = (struct worker_task){
            .run = proxy_serve, .context = network->proxy, .outside = -1, .port = client_port};
    else if (!listed && !network_mirror_shows(network->mirror, port))
        return true; /* such as one whose service has just ended */
    if (!tcp_adopt(message->descriptors[0].fd))
        return true;
    job.inside = fd_take(&message->descriptors[0].fd);
    start_job(network, job);
    return true;
}

static bool on_not_listening(void *context, struct message *message)
{
    struct network *network = context;
    int cause = (int)wire_get_u32(&message->payload);
    if (!wire_is_whole(&message->payload) || message->id > UINT16_MAX)
        return false;
    if (host_port_at(network->settings, message->id) || !network->mirror)
        peer_lose(network->peer, "cannot listen on port %u inside the sandbox: %s", message->id,
                  strerror(cause));
    else
        network_mirror_yield(network->mirror, (uint16_t)message->id);
    return true;
}

static void on_visitor(struct listener *listener, int fd)
{
    const struct publication *publication = (const struct publication *)listener;
    network_dial_for(&publication->network->dial, publication->inside, fd);
}

static bool publish(struct network *network, const struct port_pair *port, struct error *error)
{
    if (network->shares_loopback && port->host == port->inside)
        return true;
    AUTO_CLOSE int claim = port_claim_take(port->host);
    struct publication *publication = &network->publications[network->publication_count];
    *publication = (struct publication){.listener = {.port = port->host, .accepted = on_visitor},
                                        .network = network,
                                        .inside = port->inside};
    if (claim >= 0 && listener_start(&publication->listener, network->peer->loop)) {
        publication->claim = fd_take(&claim);
        network->publication_count++;
        return true;
    }
    if (errno != EADDRINUSE)
        error_errno(error, "cannot publish on the host's port %u", port->host);
    else
        error_set(error, "the host's port %u is in use by %s", port->host,
                  claim < 0 ? "another sandbox (see `qodersbx ps`)" : "another program");
    return error_hint(error, "choose another with --publish PORT:%u", port->inside);
}

/* A port that led both ways would pass one connection round without end. */
static bool check_ports(const struct network_settings *settings, struct error *error)
{
    bool is_proxied = settings->mode == NETWORK_PROXIED;
    bool takes_proxy_port = is_proxied && host_port_at(settings, PLAN_PROXY_PORT);
    EACH (port, &settings->published) {
        takes_proxy_port |= is_proxied && port->inside == PLAN_PROXY_PORT;
        EACH (shown, &settings->host_ports)
            if (shown->inside == port->inside || shown->host == port->host)
                return error_set(error,
                                 "--publish %u:%u and --host-port name the same port; drop one",
                                 port->host, port->inside);
    }
    return !takes_proxy_port ||
           error_set(error,
                     "port %d is the proxy's inside the sandbox; give --host-port or "
                     "--publish another",
                     PLAN_PROXY_PORT);
}

static bool start_proxy(struct network *network, struct sandbox *sandbox, const struct probe *probe,
                        struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings environment = strings_from_vector(&scratch, environ);
    struct proxy_options options = {
        .network = network->settings, .environment = &environment, .report = network_report_post};
    /* Before any thread: a sandbox may be a copy of this process, locks and all. */
    if (network->settings->proxy_command) {
        network->command = network_command_new(on_dialled, network);
        if (!network_command_start(network->command, sandbox, probe, error))
            return false;
        options.reach_command = network_command_reach;
        options.context = network->command;
    }
    network->reports = options.report_context =
        network_report_new(network->peer, sandbox->instance.plan->settings->workspace.identity);
    if (!network->reports)
        return error_errno(error, "cannot start the sandbox's proxy");
    network->proxy = proxy_new(&options, error);
    if (network->proxy)
        channel_send(network->peer->channel, MESSAGE_LISTEN, PLAN_PROXY_PORT, NULL);
    return network->proxy;
}

static bool start_parts(struct network *network, struct sandbox *sandbox, const struct probe *probe,
                        struct error *error)
{
    const struct network_settings *settings = network->settings;
    struct channel *channel = network->peer->channel;
    channel_on(channel, MESSAGE_ACCEPTED, on_accepted, network);
    channel_on(channel, MESSAGE_UNLISTEN, on_not_listening, network);
    network_dial_start(&network->dial, network->peer, on_dialled, network);
    EACH (port, &settings->published)
        if (!publish(network, port, error))
            return false;
    EACH (port, &settings->host_ports)
        if (!network->shares_loopback || port->host != port->inside)
            channel_send(channel, MESSAGE_LISTEN, port->inside, NULL);
    if (settings->mode == NETWORK_LOCALHOST)
        return (network->mirror = network_mirror_new(network->peer, settings, error));
    return settings->mode != NETWORK_PROXIED || start_proxy(network, sandbox, probe, error);
}

/* Init answers in order, so after any answer we have heard all that it had to say before. */
static void catch_up(struct network *network)
{
    network_dial_probe(&network->dial, 0);
}

static bool confirm_host_ports(struct network *network, struct error *error)
{
    if (network->settings->host_ports.count)
        catch_up(network);
    if (network->peer->lost)
        *error = network->peer->fault;
    return !network->peer->lost;
}

bool network_start(struct sandbox *sandbox, const struct probe *probe, struct error *error)
{
    const struct plan *plan = sandbox->instance.plan;
    const struct network_settings *settings = &plan->settings->network;
    if (settings->mode != NETWORK_PROXIED && settings->mode != NETWORK_LOCALHOST &&
        !settings->host_ports.count && !settings->published.count)
        return true;
    if (!check_ports(settings, error))
        return false;
    struct workers *workers = workers_new();
    if (!workers)
        return error_errno(error, "cannot start the sandbox's network");
    struct network *network = sandbox->network = memory_new(sizeof *network);
    *network = (struct network){
        .peer = &sandbox->peer,
        .settings = settings,
        .shares_loopback = settings->mode == NETWORK_FULL && plan_is_beside_host(plan),
        .workers = workers,
        .publications = arena_alloc(sandbox->instance.arena,
                                    settings->published.count * sizeof(struct publication))};
    return start_parts(network, sandbox, probe, error) && confirm_host_ports(network, error);
}

void network_begin_call(struct network *network, uint32_t id, struct event_sink events)
{
    if (!network)
        return;
    network->is_warm = true;
    network->said_crowded = false;
    if (network->reports)
        network_report_add_call(network->reports, id, events);
    if (network->mirror)
        network_mirror_refresh(network->mirror);
}

void network_end_call(struct network *network, uint32_t id)
{
    if (network && network->reports)
        network_report_remove_call(network->reports, id);
}

void network_unpublish(struct network *network)
{
    while (network && network->publication_count) {
        struct publication *publication = &network->publications[--network->publication_count];
        listener_stop(&publication->listener);
        close(publication->claim);
    }
}

bool network_has_failed(const struct network *network)
{
    return network && network->command && network_command_has_ended(network->command);
}

/* A command's last connections and bytes may still be on their way when its exit status has come.
 * A warm sandbox is stopped with its jobs still running, so there is no end to wait for. */
static void drain(struct network *network)
{
    if (network->is_warm)
        return;
    if (network->settings->host_ports.count || network->mirror)
        catch_up(network);
    uint64_t deadline = clock_ms() + DRAIN_MS;
    while (workers_count(network->workers) && clock_ms() < deadline)
        loop_run_for(network->peer->loop, DRAIN_STEP_MS);
}

void network_stop(struct network *network)
{
    if (!network)
        return;
    network_unpublish(network);
    workers_stop(network->workers);
    drain(network);
    network_dial_stop(&network->dial);
    if (network->reports)
        network_report_stop(network->reports);
    if (network->mirror)
        network_mirror_free(network->mirror);
    if (network->command)
        network_command_stop(network->command);
    /* A worker that is left, such as one that waits for the resolver, keeps what it uses. */
    if (!workers_count(network->workers)) {
        workers_free(network->workers);
        if (network->proxy)
            proxy_free(network->proxy);
        if (network->reports)
            network_report_free(network->reports);
        if (network->command)
            network_command_free(network->command);
    }
    free(network);
}

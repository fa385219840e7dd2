#include "run/sandbox/network.h"

#include "base/clock.h"
#include "base/tcp.h"
#include "network/connection.h"
#include "network/dial.h"
#include "network/proxy.h"
#include "run/sandbox/network_command.h"
#include "run/sandbox/network_ports.h"
#include "run/sandbox/network_report.h"

#include <stdlib.h>

enum { DRAIN_MS = 5000, DRAIN_STEP_MS = 1 };

struct network {
    struct peer *peer;
    const struct network_settings *settings;
    struct workers *workers;
    bool said_crowded;
    bool is_warm;
    struct proxy *proxy;
    struct network_report *reports;
    struct network_command *command;
    struct network_dial dial;
    struct network_ports ports;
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

static bool on_accepted(void *context, struct message *message)
{
    struct network *network = context;
    uint16_t client_port = (uint16_t)wire_get_u32(&message->payload);
    if (!wire_is_whole(&message->payload) || message->descriptor_count != 1 ||
        message->id > UINT16_MAX)
        return false;
    uint16_t port = (uint16_t)message->id;
    uint16_t listed = network_ports_host_at(&network->ports.now.host_ports, port);
    struct worker_task job = {.run = join, .outside = -1, .port = listed ? listed : port};
    if (network->proxy && port == PLAN_PROXY_PORT)
        job = (struct worker_task){
            .run = proxy_serve, .context = network->proxy, .outside = -1, .port = client_port};
    else if (!listed && !network_mirror_shows(network->ports.mirror, port))
        return true; /* such as one whose service has just ended */
    if (!tcp_adopt(message->descriptors[0].fd))
        return true;
    job.inside = fd_take(&message->descriptors[0].fd);
    start_job(network, job);
    return true;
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

static bool set_up(struct sandbox *sandbox, struct error *error)
{
    const struct plan *plan = sandbox->instance.plan;
    const struct network_settings *settings = &plan->settings->network;
    struct workers *workers = workers_new();
    if (!workers)
        return error_errno(error, "cannot start the sandbox's network");
    struct network *network = sandbox->network = memory_new(sizeof *network);
    *network = (struct network){
        .peer = &sandbox->peer,
        .settings = settings,
        .workers = workers,
        .ports = {.dial = &network->dial,
                  .shares_loopback = settings->mode == NETWORK_FULL && plan_is_beside_host(plan),
                  .now.mode = settings->mode}};
    struct channel *channel = network->peer->channel;
    channel_on(channel, MESSAGE_ACCEPTED, on_accepted, network);
    channel_on(channel, MESSAGE_UNLISTEN, network_ports_on_not_listening, &network->ports);
    network_dial_start(&network->dial, network->peer, on_dialled, network);
    return true;
}

bool network_start(struct sandbox *sandbox, const struct probe *probe, struct error *error)
{
    const struct network_settings *settings = &sandbox->instance.plan->settings->network;
    if (settings->mode != NETWORK_PROXIED && settings->mode != NETWORK_LOCALHOST &&
        !settings->host_ports.count && !settings->published.count)
        return true;
    if (!set_up(sandbox, error))
        return false;
    struct network *network = sandbox->network;
    struct network_ports *ports = &network->ports;
    if (settings->mode == NETWORK_PROXIED && !start_proxy(network, sandbox, probe, error))
        return false;
    if (!network_ports_open(ports, settings, error))
        return false;
    return settings->mode != NETWORK_LOCALHOST ||
           (ports->mirror = network_mirror_new(network->peer, &ports->now, error));
}

struct network_ports *network_get_ports(struct sandbox *sandbox, struct error *error)
{
    return sandbox->network || set_up(sandbox, error) ? &sandbox->network->ports : NULL;
}

const struct network_settings *network_open_ports(const struct network *network)
{
    static const struct network_settings none;
    return network ? &network->ports.now : &none;
}

void network_begin_call(struct network *network, uint32_t id, bool has_jobs,
                        struct event_sink events)
{
    if (!network)
        return;
    network->is_warm = true;
    network->said_crowded = false;
    if (network->reports)
        network_report_add_call(network->reports, id, has_jobs, events);
    if (network->ports.mirror)
        network_mirror_refresh(network->ports.mirror);
}

void network_end_call(struct network *network, uint32_t id)
{
    if (network && network->reports)
        network_report_remove_call(network->reports, id);
}

void network_unpublish(struct network *network)
{
    if (network)
        network_ports_unpublish(&network->ports);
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
    if (network->settings->host_ports.count || network->ports.mirror)
        network_dial_probe(&network->dial, 0); /* init answers in order */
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
    if (network->ports.mirror)
        network_mirror_free(network->ports.mirror);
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
    arena_free(&network->ports.arena);
    free(network);
}

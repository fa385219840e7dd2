#include "run/sandbox/network.h"

#include "base/clock.h"
#include "base/packet.h"
#include "base/tcp.h"
#include "network/connection.h"
#include "network/dial.h"
#include "network/proxy.h"
#include "run/sandbox/network_command.h"
#include "run/sandbox/network_grants.h"
#include "run/sandbox/network_ports.h"
#include "run/sandbox/network_report.h"

#include <stdlib.h>

enum { DRAIN_MS = 5000, DRAIN_STEP_MS = 1, ASK_MS = 60 * 1000 };

struct network {
    struct peer *peer;
    const struct network_settings *settings;
    struct workers *workers;
    bool said_crowded;
    bool is_warm;
    struct proxy *proxy;
    struct network_report *reports;
    struct network_grants *grants;
    struct network_names *names;
    struct key_process *keys;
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

/* A target is a port of the host. The context is then the key process, since a key may be for a
 * server there. */
static void join(struct worker_task *job)
{
    struct key_order order = {.target = job->target, .source = job->source};
    AUTO_CONNECTION struct connection inside = {.fd = fd_take(&job->inside)};
    AUTO_CONNECTION struct connection outside = {
        .fd = order.target.port ? dial_loopback(order.target.port) : fd_take(&job->outside)};
    if (outside.fd < 0 || !key_process_join(job->context, order, &inside, &outside))
        connection_reset(&inside); /* the nearest thing to a refusal */
}

static void on_dialled(void *network, int inside, int outside)
{
    start_job(network, (struct worker_task){.run = join, .inside = inside, .outside = outside});
}

/* False for a listener that has no use any more, such as one whose service has just ended. */
static bool choose_job(const struct network *network, uint32_t id, struct worker_task *job)
{
    if (id > UINT16_MAX || (network->proxy && id == PLAN_PROXY_PORT)) {
        job->run = id > UINT16_MAX ? proxy_serve_directly : proxy_serve;
        job->context = network->proxy;
        return id <= UINT16_MAX || network_names_find(network->names, id, &job->target);
    }
    uint16_t listed = network_ports_host_at(&network->ports.now.host_ports, id);
    job->run = join;
    job->context = network->keys;
    job->target = (struct domain){.name = "localhost", .port = listed ?: (uint16_t)id};
    return listed || network_mirror_shows(network->ports.mirror, (uint16_t)id);
}

static bool on_accepted(void *context, struct message *message)
{
    struct network *network = context;
    struct worker_task job = {
        .outside = -1,
        .source = {(uint16_t)wire_get_u32(&message->payload), (uint16_t)message->id}};
    if (!wire_is_whole(&message->payload) || message->descriptor_count != 1)
        return false;
    if (!choose_job(network, message->id, &job) || !tcp_adopt(message->descriptors[0].fd))
        return true;
    job.inside = fd_take(&message->descriptors[0].fd);
    start_job(network, job);
    return true;
}

static bool on_not_listening(void *context, struct message *message)
{
    struct network *network = context;
    if (message->id <= UINT16_MAX)
        return network_ports_on_not_listening(&network->ports, message);
    network_names_explain_listener(network->names, message->id,
                                   (int)wire_get_u32(&message->payload));
    return true;
}

static void on_name_refused(void *grants, const struct domain *target)
{
    network_grants_note(grants, target, false);
}

static void on_trouble(void *context, const struct trouble *trouble)
{
    const struct network *network = context;
    if (network->grants && *trouble->unlisted.name)
        network_grants_note(network->grants, &trouble->unlisted, trouble->kind == TROUBLE_WAITS);
}

static bool start_reports(struct network *network, struct sandbox *sandbox, struct error *error)
{
    if (!network->keys && !packet_make_pair(sandbox->reports))
        return error_errno(error, "cannot start the sandbox's proxy");
    network->reports =
        network_report_new(network->peer, sandbox->instance.plan->settings->workspace.identity,
                           sandbox->reports, on_trouble, network);
    return true;
}

static bool open_for_changes(struct network *network, struct sandbox *sandbox, struct error *error)
{
    struct routes *routes = proxy_routes(network->proxy);
    struct network_names *names = network->names;
    network->grants = network_grants_new(
        names, routes, sandbox->instance.plan->settings->workspace.identity, error);
    if (!network->grants)
        return false;
    names->rules = &routes->rules;
    names->asks = network->settings->asks;
    names->on_refusal = on_name_refused;
    names->context = network->grants;
    network_names_start(names, &sandbox->instance.setup.addresses);
    channel_send(network->peer->channel, MESSAGE_LISTEN, PLAN_PROXY_PORT, NULL);
    return true;
}

static bool start_proxy(struct network *network, struct sandbox *sandbox, const struct probe *probe,
                        struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    struct strings environment = strings_from_vector(&scratch, environ);
    bool may_wait = network->settings->asks && !sandbox->instance.plan->settings->unattended;
    struct proxy_options options = {.network = network->settings,
                                    .environment = &environment,
                                    .report = trouble_post,
                                    .report_context = network_report_input(network->reports),
                                    .keys = network->keys,
                                    .ask_timeout_ms = may_wait ? ASK_MS : 0};
    /* Before any thread: a sandbox may be a copy of this process, locks and all. */
    if (network->settings->proxy_command) {
        network->command = network_command_new(on_dialled, network);
        if (!network_command_start(network->command, sandbox, probe, error))
            return false;
        options.reach_command = network_command_reach;
        options.context = network->command;
    }
    network->proxy = proxy_new(&options, error);
    return network->proxy && open_for_changes(network, sandbox, error);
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
        .names = &sandbox->names,
        .keys = sandbox->keys,
        .ports = {.dial = &network->dial,
                  .shares_loopback = settings->mode == NETWORK_FULL && plan_is_beside_host(plan),
                  .now.mode = settings->mode}};
    sandbox->keys = NULL;
    struct channel *channel = network->peer->channel;
    channel_on(channel, MESSAGE_ACCEPTED, on_accepted, network);
    channel_on(channel, MESSAGE_UNLISTEN, on_not_listening, network);
    network_dial_start(&network->dial, network->peer, on_dialled, network);
    return true;
}

bool network_start(struct sandbox *sandbox, const struct probe *probe, struct error *error)
{
    const struct network_settings *settings = &sandbox->instance.plan->settings->network;
    if (settings->mode != NETWORK_PROXIED && settings->mode != NETWORK_LOCALHOST &&
        !settings->host_ports.count && !settings->published.count && !sandbox->keys)
        return true;
    if (!set_up(sandbox, error))
        return false;
    struct network *network = sandbox->network;
    struct network_ports *ports = &network->ports;
    if ((settings->mode == NETWORK_PROXIED || network->keys) &&
        !start_reports(network, sandbox, error))
        return false;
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

void network_forget_refusals(struct network *network)
{
    if (network && network->reports)
        network_report_forget(network->reports);
}

void network_unpublish(struct network *network)
{
    if (network)
        network_ports_unpublish(&network->ports);
}

bool network_has_failed(const struct network *network)
{
    return network && ((network->command && network_command_has_ended(network->command)) ||
                       key_process_has_ended(network->keys));
}

uint64_t network_domains(const struct network *network, uint64_t at_start)
{
    return network_grants_saved(network ? network->grants : NULL, at_start);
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
    key_process_stop(network->keys);
    if (network->grants)
        network_grants_stop(network->grants);
    if (network->reports)
        network_report_stop(network->reports);
    if (network->ports.mirror)
        network_mirror_free(network->ports.mirror);
    if (network->command)
        network_command_stop(network->command);
    /* A worker that is left, such as one that waits for the resolver, keeps what it uses. */
    if (!workers_count(network->workers)) {
        workers_free(network->workers);
        key_process_free(network->keys);
        if (network->grants)
            network_grants_free(network->grants);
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

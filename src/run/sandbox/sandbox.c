#include "run/sandbox/sandbox.h"

#include "base/clock.h"
#include "base/packet.h"
#include "base/process.h"
#include "base/units.h"
#include "network/keys/key_process.h"
#include "network/keys/key_source.h"
#include "run/remote/ledger.h"
#include "run/remote/travel.h"
#include "run/sandbox/network.h"
#include "workspace/session.h"

#include <poll.h>
#include <string.h>

enum {
    BEAT_MS = 2000,
    /* Counted in beats, not by the clock, so that being suspended ourselves does no harm. */
    BEATS_TO_START = 30,
    BEATS_TO_ANSWER = 10,
    /* A sandbox on another machine may never hear that its channel has closed. */
    FAR_PATIENCE_MS = 120000,
    ERRORS_KEPT = 1024,
    LAST_WORDS_MS = 1000,
};

static struct setup setup_of(struct arena *arena, const struct plan *plan)
{
    struct setup setup = {.uid = plan->user.uid,
                          .gid = plan->user.gid,
                          .sees_attempts = plan->settings->network.mode != NETWORK_FULL};
    EACH (group, &plan->user.groups)
        PUSH(arena, &setup.groups, *group);
    setup.has_own_system = plan->target.root != ROOT_HOST;
    setup.addresses = network_names_addresses(arena, &plan->settings->network);
    setup.admits_nvidia = plan->needs_nvidia_driver;
    if (plan->target.is_remote) {
        setup.uid = setup.gid = RUNTIME_FAR_ID;
        setup.groups.count = 0;
        setup.patience_ms = FAR_PATIENCE_MS;
        return setup;
    }
    EACH (mount, &plan->mounts)
        if (mount_passes_device(mount))
            strings_add(arena, &setup.devices, mount->path);
        else if (mount->kind == MOUNT_BIND && mount->inode && !mount->content &&
                 mount->access != ACCESS_HIDDEN)
            PUSH(arena, &setup.checks, (struct setup_check){mount->path, mount->inode});
    return setup;
}

static void on_errors(void *context, UNUSED unsigned events)
{
    struct sandbox *sandbox = context;
    struct buffer *kept = &sandbox->instance.errors;
    ssize_t got = read(sandbox->errors.fd, buffer_reserve(kept, ERRORS_KEPT), ERRORS_KEPT);
    buffer_commit(kept, got > 0 ? (size_t)got : 0);
    if (kept->length > ERRORS_KEPT)
        buffer_consume(kept, kept->length - ERRORS_KEPT);
    if (got <= 0) {
        loop_watch(sandbox->peer.loop, &sandbox->errors, 0);
        fd_close(&sandbox->errors.fd);
    }
}

/* An engine may close the channel a moment before it says why. */
static const char *last_words(struct arena *arena, struct sandbox *sandbox)
{
    uint64_t deadline = clock_ms() + LAST_WORDS_MS;
    for (uint64_t now; sandbox->errors.fd >= 0 && (now = clock_ms()) < deadline;) {
        struct pollfd source = {.fd = sandbox->errors.fd, .events = POLLIN};
        if (poll(&source, 1, (int)(deadline - now)) > 0)
            on_errors(sandbox, LOOP_READ);
    }
    return text_trim(arena, buffer_text(&sandbox->instance.errors));
}

static void on_channel_end(void *context, const char *fault)
{
    struct sandbox *sandbox = context;
    const char *backend = sandbox->runtime->name;
    if (sandbox->peer.lost)
        return;
    AUTO_ARENA struct arena scratch = {0};
    if (sandbox->ready && !fault && sandbox_limits_hit(sandbox) & ENFORCES_MEMORY) {
        sandbox->peer.out_of_memory = true;
        peer_lose(&sandbox->peer, "the whole sandbox ran out of memory: --memory is %s",
                  units_size(&scratch, sandbox->instance.plan->settings->limits.memory_bytes));
        return;
    }
    const char *reason = sandbox->runtime->explain_end
                             ? sandbox->runtime->explain_end(&scratch, &sandbox->instance)
                             : NULL;
    const char *said = reason ?: fault ?: last_words(&scratch, sandbox);
    const char *hint = !sandbox->ready && sandbox->instance.plan->needs_nvidia_driver
                           ? RUNTIME_NVIDIA_HINT
                           : "`qodersbx doctor` checks the backend";
    peer_lose(&sandbox->peer, "the %s sandbox %s%s%s; %s", backend,
              fault            ? "was cut off"
              : sandbox->ready ? "ended unexpectedly"
                               : "did not start",
              *said ? ": " : "", said, hint);
}

static void on_beat(void *context)
{
    struct sandbox *sandbox = context;
    bool is_quick = sandbox->ready && !sandbox->instance.plan->target.is_remote;
    unsigned allowed = is_quick ? BEATS_TO_ANSWER : BEATS_TO_START;
    if (++sandbox->missed_beats > allowed) {
        sandbox->peer.is_silent = !sandbox->peer.lost;
        peer_lose(&sandbox->peer,
                  "the %s sandbox has not answered for %u s; `qodersbx doctor` checks the backend",
                  sandbox->runtime->name, allowed * BEAT_MS / 1000);
        return;
    }
    if (sandbox->ready && sandbox->missed_beats == 1)
        channel_send(sandbox->peer.channel, MESSAGE_PING, 0, NULL);
    loop_start_timer(sandbox->peer.loop, &sandbox->heartbeat, BEAT_MS);
}

static bool on_sign_of_life(void *context, struct message *message)
{
    struct sandbox *sandbox = context;
    sandbox->ready |= message->type == MESSAGE_READY;
    sandbox->missed_beats = 0;
    return message->type != MESSAGE_READY || message->id == SETUP_VERSION;
}

bool sandbox_answer_lookup(struct sandbox *sandbox, struct message *message,
                           struct event_sink events)
{
    return network_names_answer(&sandbox->names, message, events);
}

static bool on_lookup(void *sandbox, struct message *message)
{
    return sandbox_answer_lookup(sandbox, message, (struct event_sink){0});
}

static bool on_port_closed(void *names, struct message *message)
{
    return network_names_explain_port(names, message);
}

static void connect_to_init(struct sandbox *sandbox)
{
    struct peer *peer = &sandbox->peer;
    const struct instance *instance = &sandbox->instance;
    const struct plan_target *target = &instance->plan->target;
    peer->image = target->root == ROOT_IMAGE ? target->image : NULL;
    peer->channel = channel_new(peer->loop, &instance->link);
    channel_on(peer->channel, MESSAGE_READY, on_sign_of_life, sandbox);
    channel_on(peer->channel, MESSAGE_PING, on_sign_of_life, sandbox);
    channel_on(peer->channel, MESSAGE_FAILED, peer_on_failed, peer);
    channel_on(peer->channel, MESSAGE_LOOKED_UP, on_lookup, sandbox);
    channel_on(peer->channel, MESSAGE_PORT_CLOSED, on_port_closed, &sandbox->names);
    channel_on_end(peer->channel, on_channel_end, sandbox);
    sandbox->errors =
        (struct watch){.fd = instance->errors_fd, .ready = on_errors, .context = sandbox};
    loop_watch(peer->loop, &sandbox->errors, instance->errors_fd >= 0 ? LOOP_READ : 0);
    sandbox->heartbeat = (struct timer){.expired = on_beat, .context = sandbox};
    loop_start_timer(peer->loop, &sandbox->heartbeat, BEAT_MS);
    AUTO_BUFFER struct buffer payload = {0};
    setup_write(&instance->setup, &payload);
    channel_send_descriptors(peer->channel, MESSAGE_SETUP, 0, &payload, instance->sockets,
                             instance->socket_count);
}

bool sandbox_prepare(struct arena *arena, struct sandbox *sandbox, const struct plan *plan,
                     struct guarded *guarded, struct error *error)
{
    return plan_prepare(arena, plan, error) &&
           guarded_hold(hidden_reads_prepare(arena, &sandbox->hidden_reads, plan), guarded, error);
}

static bool start_keys(struct sandbox *sandbox, struct error *error)
{
    struct instance *instance = &sandbox->instance;
    if (!network_is_inspected(&instance->plan->settings->network))
        return true;
    if (!packet_make_pair(sandbox->reports))
        return error_errno(error, "cannot start the key process");
    sandbox->keys = key_process_start(instance->arena, instance->plan, sandbox->reports[1],
                                      &instance->setup.environment, error);
    return sandbox->keys;
}

static void stop_keys(struct sandbox *sandbox)
{
    key_process_stop(sandbox->keys);
    key_process_free(sandbox->keys);
    sandbox->keys = NULL;
    fd_close(&sandbox->reports[0]);
    fd_close(&sandbox->reports[1]);
}

/* Native's init is a copy of this process. */
static bool start_runtime(struct sandbox *sandbox, const struct probe *probe, struct error *error)
{
    struct instance *instance = &sandbox->instance;
    struct key_stash stash;
    bool has_started = key_source_hide(instance->arena, instance->plan->settings, &stash, error) &&
                       sandbox->runtime->start(probe, instance, error);
    key_source_restore(&stash);
    return has_started;
}

static bool move_in(struct sandbox *sandbox, struct error *error)
{
    const struct plan *plan = sandbox->instance.plan;
    return !plan->target.is_remote ||
           ((sandbox->ledger = ledger_create(plan, sandbox->peer.name, error)) >= 0 &&
            travel_furnish(&sandbox->peer, plan, error));
}

bool sandbox_start(struct arena *arena, struct loop *loop, const struct runtime *runtime,
                   const struct probe *probe, const struct plan *plan, struct sandbox *sandbox,
                   struct error *error)
{
    const char *name = arena_format(arena, "qodersbx-%s", session_new_id(arena));
    *sandbox = (struct sandbox){.peer = {.loop = loop, .name = name},
                                .runtime = runtime,
                                .names.peer = &sandbox->peer,
                                .reports = {-1, -1},
                                .ledger = -1,
                                .instance = {.arena = arena,
                                             .plan = plan,
                                             .name = name,
                                             .setup = setup_of(arena, plan),
                                             .errors_fd = -1,
                                             .mounts_fd = -1}};
    process_raise_file_limit();
    bool is_prepared = (!plan->target.is_remote || travel_admit(plan, error)) &&
                       start_keys(sandbox, error) &&
                       sandbox_prepare(arena, sandbox, plan, &sandbox->monitor.guarded, error);
    if (is_prepared)
        sandbox->instance.plan = sandbox->monitor.guarded.plan;
    if (!is_prepared && runtime->abandon && probe->found)
        runtime->abandon(probe);
    if (!is_prepared || !start_runtime(sandbox, probe, error)) {
        sandbox->instance.failure_is_final |= !is_prepared;
        stop_keys(sandbox);
        monitor_stop(&sandbox->monitor);
        hidden_reads_stop(&sandbox->hidden_reads);
        buffer_free(&sandbox->instance.errors);
        return false;
    }
    connect_to_init(sandbox);
    while (!sandbox->ready && !sandbox->peer.lost)
        loop_turn(loop);
    sandbox->instance.failure_is_final |= !sandbox->peer.lost; /* the backend has done its part */
    if (!sandbox->peer.lost && move_in(sandbox, error) && network_start(sandbox, probe, error)) {
        monitor_start(&sandbox->monitor, &sandbox->peer, fd_take(&sandbox->instance.mounts_fd));
        if (!sandbox->peer.lost)
            return true;
    }
    if (sandbox->peer.lost)
        *error = sandbox->peer.fault;
    sandbox_stop(sandbox);
    return false;
}

void sandbox_stop(struct sandbox *sandbox)
{
    struct peer *peer = &sandbox->peer;
    network_stop(sandbox->network);
    sandbox->network = NULL;
    stop_keys(sandbox);
    arena_free(&sandbox->names.arena);
    if (sandbox->instance.is_empty)
        monitor_dismiss(&sandbox->monitor);
    loop_stop_timer(peer->loop, &sandbox->heartbeat);
    loop_watch(peer->loop, &sandbox->errors, 0);
    fd_close(&sandbox->errors.fd);
    fd_close(&sandbox->instance.mounts_fd);
    channel_free(peer->channel);
    peer->channel = NULL;
    sandbox->runtime->stop(&sandbox->instance);
    if (sandbox->ledger >= 0)
        ledger_remove(sandbox->instance.plan, peer->name);
    fd_close(&sandbox->ledger);
    hidden_reads_stop(&sandbox->hidden_reads);
    monitor_stop(&sandbox->monitor);
    buffer_free(&sandbox->instance.errors);
}

unsigned sandbox_limits_hit(struct sandbox *sandbox)
{
    const struct limits *limits = &sandbox->instance.plan->settings->limits;
    bool has_limits = limits->memory_bytes || limits->pids;
    return has_limits && sandbox->runtime->limits_hit
               ? sandbox->runtime->limits_hit(&sandbox->instance)
               : 0;
}

bool sandbox_is_current(struct sandbox *sandbox)
{
    const struct runtime *runtime = sandbox->runtime;
    monitor_catch_up(&sandbox->monitor);
    return !sandbox->peer.lost && !network_has_failed(sandbox->network) &&
           (!runtime->is_current || runtime->is_current(&sandbox->instance));
}

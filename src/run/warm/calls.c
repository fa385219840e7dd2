#include "run/warm/calls.h"

#include "protocol/frame.h"
#include "protocol/pump.h"
#include "protocol/spawn.h"
#include "run/sandbox/network.h"
#include "run/warm/event_message.h"
#include "run/warm/keeper.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { MAX_UNREAD = 64 * 1024 };

struct warm_call *calls_find(const struct calls *calls, uint32_t id)
{
    struct warm_call *call = calls->first;
    while (call && call->id != id)
        call = call->next;
    return call;
}

static void tell_call(void *context, const struct event *event)
{
    const struct warm_call *call = context;
    if (channel_backlog(call->channel) < MAX_UNREAD)
        event_message_send(call->channel, event);
}

static bool any_is_running(const struct calls *calls)
{
    const struct warm_call *call = calls->first;
    while (call && !call->is_running)
        call = call->next;
    return call;
}

/* What is no one command's doing concerns them all, such as the end of the proxy command. A hidden
 * file is noticed once for each call anyway, and an unknown port is judged by the command line. */
static void tell_all(void *context, const struct event *event)
{
    struct calls *calls = context;
    bool is_withheld = event->type == EVENT_WITHHELD;
    if (is_withheld && !any_is_running(calls)) {
        if (!text_equal(event->target, "unknown") && strays_is_new(&calls->strays, event))
            strays_keep(&calls->strays, event);
        return;
    }
    if (is_withheld && calls->has_jobs && !text_equal(event->kind, "file") &&
        !text_equal(event->target, "unknown") && !strays_is_new(&calls->strays, event))
        return;
    for (struct warm_call *call = calls->first; call; call = call->next)
        if (call->is_welcome)
            tell_call(call, event);
}

bool calls_are_served(const struct calls *calls)
{
    const struct warm_call *call = calls->first;
    while (call && !call->is_welcome)
        call = call->next;
    return call;
}

void calls_retire(struct calls *calls, const char *reason)
{
    if (!calls->is_stale)
        error_write(&calls->why_stale, 0, "%s", reason);
    calls->is_stale = true;
}

static void forward(struct channel *channel, uint32_t id, struct message *message)
{
    struct descriptor descriptors[MESSAGE_MAX_DESCRIPTORS];
    for (size_t i = 0; i < message->descriptor_count; i++) {
        descriptors[i] = message->descriptors[i];
        fd_take(&message->descriptors[i].fd);
    }
    const struct buffer payload = {.bytes = (char *)message->payload.next,
                                   .length = message->payload.left};
    channel_send_descriptors(channel, message->type, id, &payload, descriptors,
                             message->descriptor_count);
}

/* The counts are the whole sandbox's, so any of the present calls may be the one that suffered. */
static void note_limits(struct calls *calls)
{
    unsigned hit = sandbox_limits_hit(calls->sandbox);
    for (struct warm_call *call = calls->first; call; call = call->next)
        call->limits_hit |= call->is_welcome ? hit : 0;
    /* A background job that forks without end, or a full /tmp, would starve every later one. */
    if (hit)
        calls_retire(calls, hit & ENFORCES_MEMORY ? "it hit --memory" : "it hit --pids");
}

static channel_handler on_client_message;

static void forward_exit(struct calls *calls, struct warm_call *call, struct outcome *outcome)
{
    if (outcome->status) {
        note_limits(calls);
        outcome->limits_hit |= call->limits_hit;
    }
    if (outcome->limits_hit & ENFORCES_PIDS)
        calls_retire(calls, "it hit --pids");
    call->is_running = false;
    network_end_call(calls->sandbox->network, call->id);
    /* The courier runs before the command and after it. */
    if (calls->sandbox->instance.plan->target.is_remote)
        channel_on(call->channel, MESSAGE_SPAWN, on_client_message, call);
    AUTO_BUFFER struct buffer payload = {0};
    spawn_write_outcome(outcome, &payload);
    channel_send(call->channel, MESSAGE_EXIT, 0, &payload);
}

/* The review is due even if the client is gone. */
static bool on_init_exit(void *context, struct message *message)
{
    struct calls *calls = context;
    struct warm_call *call = calls_find(calls, message->id);
    struct outcome outcome;
    if (message->descriptor_count || !spawn_read_outcome(&message->payload, &outcome))
        return false;
    hidden_reads_catch_up(&calls->sandbox->hidden_reads);
    live_scan_review(calls->scanner);
    if (call && call->is_running)
        forward_exit(calls, call, &outcome);
    calls->has_jobs = outcome.leaves_processes;
    calls->may_have_written = outcome.leaves_processes || any_is_running(calls);
    return true;
}

static bool on_init_message(void *context, struct message *message)
{
    struct calls *calls = context;
    struct warm_call *call = calls_find(calls, message->id);
    if (message->descriptor_count)
        return false;
    if (!call || !call->is_running)
        return true; /* its client is gone */
    call->is_running = message->type != MESSAGE_FAILED;
    if (!call->is_running || channel_backlog(call->channel) < MAX_UNREAD)
        forward(call->channel, 0, message);
    return true;
}

static bool on_looked_up(void *calls, struct message *message)
{
    struct warm_call *call = calls_find(calls, message->id);
    return sandbox_answer_lookup(((struct calls *)calls)->sandbox, message,
                                 (struct event_sink){call ? tell_call : NULL, call});
}

static bool on_client_message(void *context, struct message *message)
{
    struct warm_call *call = context;
    if (message->type == MESSAGE_SPAWN) {
        call->is_running = call->owner->may_have_written = true;
        struct event_sink events = {tell_call, call};
        strays_tell(&call->owner->strays, events);
        network_begin_call(call->owner->sandbox->network, call->id, call->owner->has_jobs, events);
        hidden_reads_watch(&call->owner->sandbox->hidden_reads, call->owner->sandbox->peer.loop);
        channel_on(call->channel, MESSAGE_SPAWN, NULL, NULL);
    }
    forward(call->owner->sandbox->peer.channel, call->id, message);
    return true;
}

static void on_drained(void *context)
{
    struct pump *pump = context;
    close(pump->source.fd);
    close(pump->sink.fd);
    free(pump);
}

static bool on_discard(void *context, struct message *message)
{
    const struct warm_call *call = context;
    for (size_t i = 0; i < message->descriptor_count; i++) {
        int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        if (nowhere < 0)
            break;
        struct pump *pump = memory_new(sizeof *pump);
        pump->context = pump;
        pump->ended = on_drained;
        pump_start(pump, call->owner->sandbox->peer.loop, fd_take(&message->descriptors[i].fd),
                   nowhere);
    }
    return true;
}

static void read_ports(struct warm_call *call, struct wire *payload, struct port_pairs *ports)
{
    for (uint32_t left = wire_get_u32(payload); left && !payload->broken; left--) {
        struct port_pair port;
        wire_get_bytes(payload, &port, sizeof port);
        PUSH(&call->arena, ports, port);
    }
}

static bool on_ports(void *context, struct message *message)
{
    struct warm_call *call = context;
    read_ports(call, &message->payload, &call->ports.host_ports);
    read_ports(call, &message->payload, &call->ports.published);
    call->awaits = AWAITS_PORTS;
    return wire_is_whole(&message->payload);
}

void calls_welcome(struct warm_call *call)
{
    const struct peer *peer = &call->owner->sandbox->peer;
    call->is_welcome = true;
    channel_on(call->channel, MESSAGE_SPAWN, on_client_message, call);
    channel_on(call->channel, MESSAGE_SIGNAL, on_client_message, call);
    channel_on(call->channel, MESSAGE_RESIZE, on_client_message, call);
    channel_on(call->channel, MESSAGE_INTAKE, on_client_message, call);
    channel_on(call->channel, MESSAGE_PORTS, on_ports, call);
    channel_on(call->channel, MESSAGE_DISCARD, on_discard, call);
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_text(&payload, peer->name);
    wire_put_text(&payload, peer->image);
    bool has_host_ports = network_open_ports(call->owner->sandbox->network)->host_ports.count;
    channel_send(call->channel, MESSAGE_READY, has_host_ports, &payload);
}

void calls_drop(struct warm_call *call)
{
    if (call->is_running)
        channel_send(call->owner->sandbox->peer.channel, MESSAGE_KILL, call->id, NULL);
    network_end_call(call->owner->sandbox->network, call->id);
    struct warm_call **link = &call->owner->first;
    while (*link != call)
        link = &(*link)->next;
    *link = call->next;
    channel_free(call->channel);
    arena_free(&call->arena);
    free(call);
}

static void on_client_gone(void *call, UNUSED const char *fault)
{
    calls_drop(call);
}

static void answer_when_sure(struct warm_call *call)
{
    /* Of a sandbox that is lost, the client hears from calls_fail_all(). */
    if (!call->has_asked || !call->init_answered || call->is_welcome || call->owner->is_stale ||
        call->owner->sandbox->peer.lost)
        return;
    if (fit_is_exact(&call->owner->fit, &call->need))
        calls_welcome(call);
    else
        call->awaits = AWAITS_WELCOME;
}

static bool folders_are_in_place(const struct calls *calls)
{
    struct stat held;
    struct stat there;
    EACH (folder, &calls->folders)
        if (fstat(folder->fd, &held) < 0 || stat(folder->path, &there) < 0 ||
            held.st_ino != there.st_ino)
            return false;
    return true;
}

/* Meanwhile the client works out its plan. An engine may keep a dead sandbox's channel open for a
 * while, so init itself is asked. */
static void examine_sandbox(struct calls *calls, struct warm_call *call)
{
    struct sandbox *sandbox = calls->sandbox;
    if (call->is_examining)
        return;
    call->is_examining = true;
    channel_send(sandbox->peer.channel, MESSAGE_PING, call->id, NULL);
    channel_flush(sandbox->peer.channel);
    note_limits(calls);
    if (!folders_are_in_place(calls))
        calls_retire(calls, "its home folder or a login was removed");
    else if (!sandbox_is_current(sandbox))
        calls_retire(calls,
                     "its image or engine has changed, or its proxy or key process has ended");
}

static bool on_scan(void *context, UNUSED struct message *message)
{
    struct warm_call *call = context;
    struct calls *calls = call->owner;
    /* What a background job has left must not get into the client's plan unseen. */
    if (calls->may_have_written && !any_is_running(calls))
        live_scan_review(calls->scanner);
    struct plan_findings findings = live_scan_findings(calls->scanner);
    if (!calls->may_have_written)
        live_scan_accept(calls->scanner);
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_strings(&payload, &findings.named);
    wire_put_strings(&payload, &findings.closed);
    channel_send(call->channel, MESSAGE_SCAN, 0,
                 payload.length <= FRAME_MAX_PAYLOAD ? &payload : NULL);
    channel_flush(call->channel);
    examine_sandbox(calls, call);
    return true;
}

static bool on_hello(void *context, struct message *message)
{
    struct warm_call *call = context;
    examine_sandbox(call->owner, call);
    call->need = fit_read_need(&message->payload);
    call->is_last_try = message->id;
    call->has_asked = true;
    answer_when_sure(call);
    return true;
}

static bool on_census(void *call, UNUSED struct message *message)
{
    ((struct warm_call *)call)->awaits = AWAITS_NAMES;
    return true;
}

static bool on_init_answer(void *context, struct message *message)
{
    struct calls *calls = context;
    calls->sandbox->missed_beats = 0;
    struct warm_call *call = calls_find(calls, message->id);
    if (call) {
        call->init_answered = true;
        answer_when_sure(call);
    }
    return true;
}

void calls_add(struct calls *calls, struct channel *channel, bool is_welcome)
{
    struct warm_call *call = memory_new(sizeof *call);
    *call = (struct warm_call){
        .next = calls->first, .owner = calls, .channel = channel, .id = ++calls->last_id};
    calls->first = call;
    channel_on_end(call->channel, on_client_gone, call);
    channel_on(call->channel, MESSAGE_HELLO, on_hello, call);
    channel_on(call->channel, MESSAGE_SCAN, on_scan, call);
    channel_on(call->channel, MESSAGE_CENSUS, on_census, call);
    if (is_welcome)
        calls_welcome(call);
}

void calls_fail_all(struct calls *calls, const char *reason)
{
    uint32_t failure = calls->sandbox->peer.out_of_memory ? KEEPER_OUT_OF_MEMORY : KEEPER_FAILED;
    AUTO_ARENA struct arena scratch = {0};
    const struct sandbox *sandbox = calls->sandbox;
    bool had_jobs = sandbox->peer.lost && calls->may_have_written;
    if ((had_jobs || sandbox->monitor.has_failed) && !any_is_running(calls))
        plan_keep_line(sandbox->instance.plan,
                       arena_format(&scratch, "%s%s", reason,
                                    had_jobs ? "; its background jobs ended with it" : ""));
    for (struct warm_call *call = calls->first, *next; call; call = next) {
        next = call->next;
        channel_send_text(call->channel, MESSAGE_FAILED, failure, reason);
        calls_drop(call);
    }
}

void calls_review_last(struct calls *calls)
{
    if (calls->may_have_written)
        live_scan_review(calls->scanner);
}

void calls_start(struct calls *calls, struct sandbox *sandbox, const struct fit_need *first)
{
    static const enum message_type from_init[] = {MESSAGE_FAILED, MESSAGE_STOPPED,
                                                  MESSAGE_WANTS_KEYS, MESSAGE_INTAKE};
    const struct instance *instance = &sandbox->instance;
    *calls = (struct calls){.sandbox = sandbox,
                            .scanner = live_scan_new(instance->arena, instance->plan)};
    fit_start(&calls->fit, sandbox, first);
    EACH (mount, &instance->plan->mounts)
        if (mount->kind == MOUNT_BIND && mount->is_folder && !mount->inode)
            PUSH(instance->arena, &calls->folders,
                 (struct held_folder){mount->source, open(mount->source, O_PATH | O_CLOEXEC)});
    event_listen(tell_all, calls);
    for (size_t i = 0; i < COUNT_OF(from_init); i++)
        channel_on(sandbox->peer.channel, from_init[i], on_init_message, calls);
    channel_on(sandbox->peer.channel, MESSAGE_LOOKED_UP, on_looked_up, calls);
    channel_on(sandbox->peer.channel, MESSAGE_EXIT, on_init_exit, calls);
    channel_on(sandbox->peer.channel, MESSAGE_PING, on_init_answer, calls);
}

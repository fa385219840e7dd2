#include "run/warm/settle.h"

#include "run/sandbox/network.h"
#include "run/warm/event_message.h"
#include "run/warm/keeper.h"
#include "run/warm/residents.h"

/* Each function here takes a call's id, since its client may go while the loop turns. */

static void warn(const struct warm_call *call, const char *line)
{
    event_message_send(call->channel, &(struct event){.type = EVENT_WARNING, .text = line});
}

static void admit(struct arena *arena, struct calls *calls, uint32_t id)
{
    struct residents residents = residents_ask(arena, &calls->sandbox->peer, false);
    struct warm_call *call = calls_find(calls, id);
    struct error error;
    if (!call || calls->is_stale || calls->sandbox->peer.lost)
        return;
    bool is_in_use = residents.ids.count || calls_are_served(calls);
    if (!fit_adjust(&calls->fit, &call->need, calls->scanner, is_in_use, &error)) {
        if (error.code != EAGAIN || call->is_last_try) {
            calls_retire(calls, error.text);
            return;
        }
        channel_send_text(call->channel, MESSAGE_FAILED, KEEPER_PLAN_AGAIN, error.text);
        calls_drop(call);
        return;
    }
    char option = fit_lower_limit(&calls->fit, &call->need);
    if (option)
        warn(call, arena_format(arena,
                                "the warm sandbox started under a lower `ulimit -H%c`, which holds "
                                "for this command too; `qodersbx stop` ends it and all in it",
                                option));
    if (!calls->sandbox->peer.lost)
        calls_welcome(call);
}

static void tell_of_host_ports(struct arena *arena, const struct calls *calls,
                               const struct warm_call *asker, const struct port_pairs *before)
{
    EACH (port, &network_open_ports(calls->sandbox->network)->host_ports) {
        for (const struct warm_call *call = calls->first; call; call = call->next) {
            bool is_news = call == asker || (call->is_running && !loans_has(before, *port));
            if (is_news && !loans_has(&call->ports.host_ports, *port))
                warn(call, arena_format(arena,
                                        "this command can reach the host's port %u too, while "
                                        "another call or its jobs may need it; `qodersbx run` "
                                        "has a sandbox to itself",
                                        port->host));
        }
    }
}

static void copy_ports(struct arena *arena, const struct port_pairs *from, struct port_pairs *to)
{
    EACH (port, from)
        PUSH(arena, to, *port);
}

static void join_ports(struct arena *arena, struct calls *calls, uint32_t id)
{
    struct network_settings wanted = {0};
    struct port_pairs in_use = {0};
    struct port_pairs before = {0};
    for (const struct warm_call *call = calls->first; call; call = call->next) {
        copy_ports(arena, &call->ports.host_ports, call->id == id ? &wanted.host_ports : &in_use);
        if (call->id == id)
            copy_ports(arena, &call->ports.published, &wanted.published);
    }
    copy_ports(arena, &network_open_ports(calls->sandbox->network)->host_ports, &before);
    struct error error;
    struct network_ports *ports = network_get_ports(calls->sandbox, &error);
    bool joined = ports && loans_settle(&calls->loans, ports, &wanted, &in_use, &error);
    struct warm_call *call = calls_find(calls, id);
    if (ports && !ports->shares_loopback)
        tell_of_host_ports(arena, calls, joined ? call : NULL, &before);
    if (call && joined)
        channel_send(call->channel, MESSAGE_PORTS, 0, NULL);
    else if (call)
        channel_send_text(call->channel, MESSAGE_FAILED, KEEPER_FAILED_FINALLY, error.text);
}

static void name_residents(struct arena *arena, struct calls *calls, uint32_t id)
{
    struct residents residents = residents_ask(arena, &calls->sandbox->peer, false);
    const struct warm_call *call = calls_find(calls, id);
    if (call)
        channel_send_text(call->channel, MESSAGE_CENSUS, 0, residents.names);
}

static struct warm_call *find_waiting(const struct calls *calls)
{
    struct warm_call *call = calls->first;
    while (call && !call->awaits)
        call = call->next;
    return call;
}

/* While a stale sandbox serves its last calls, new ones go elsewhere. If it can end now they wait
 * for that, since a database may be shutting down. */
static void leave_behind(struct calls *calls)
{
    AUTO_ARENA struct arena arena = {0};
    const char *names =
        calls->is_left_behind ? NULL : residents_ask(&arena, &calls->sandbox->peer, false).names;
    if (names && calls_are_served(calls))
        plan_keep_line(calls->sandbox->instance.plan,
                       arena_format(&arena,
                                    "new commands get another warm sandbox, since %s; the old one "
                                    "runs %s, out of their reach, until its calls have ended",
                                    calls->why_stale.text, names));
    calls->is_left_behind = true;
    for (struct warm_call *call = calls->first, *next; call; call = next) {
        next = call->next;
        if (call->has_asked && !call->is_welcome && calls_are_served(calls))
            calls_drop(call);
    }
}

void settle_calls(struct calls *calls)
{
    static void (*const answers[])(struct arena *, struct calls *, uint32_t) = {
        [AWAITS_WELCOME] = admit, [AWAITS_PORTS] = join_ports, [AWAITS_NAMES] = name_residents};
    if (calls->is_stale && calls_are_served(calls))
        leave_behind(calls);
    for (struct warm_call *call; (call = find_waiting(calls));) {
        AUTO_ARENA struct arena arena = {0};
        enum call_request request = call->awaits;
        call->awaits = AWAITS_NOTHING;
        answers[request](&arena, calls, call->id);
        if (calls->is_stale && calls_are_served(calls))
            leave_behind(calls);
    }
}

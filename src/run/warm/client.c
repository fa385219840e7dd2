#include "run/warm/client.h"

#include "run/warm/event_message.h"
#include "run/warm/keeper.h"
#include "run/warm/warm_key.h"
#include "run/warm/warm_list.h"

enum { ANSWER_MS = 10000, NEIGHBOUR_MS = 1000, MOST_TRIES = 20 };

bool client_open(struct arena *arena, struct loop *loop, const struct settings *settings,
                 struct client *client, struct error *error)
{
    *client = (struct client){
        .peer = {.loop = loop},
        .slot = {arena, slot_open_folder(arena, error), warm_key_slot(arena, settings)}};
    return client->slot.folder >= 0;
}

static bool on_ready(void *context, struct message *message)
{
    struct client *client = context;
    client->peer.name = wire_get_text(&message->payload, client->slot.arena);
    const char *image = wire_get_text(&message->payload, client->slot.arena);
    client->peer.image = *image ? image : NULL;
    client->has_host_ports = message->id;
    client->is_answered = wire_is_whole(&message->payload);
    return client->is_answered;
}

/* An empty answer says that they are too many to send. */
static bool on_findings(void *context, struct message *message)
{
    struct client *client = context;
    struct plan_findings *findings = arena_alloc(client->slot.arena, sizeof *findings);
    findings->named = wire_get_strings(&message->payload, client->slot.arena);
    findings->closed = wire_get_strings(&message->payload, client->slot.arena);
    client->findings = wire_is_whole(&message->payload) ? findings : NULL;
    client->is_answered = true;
    return true;
}

static bool on_answer(void *context, struct message *message)
{
    struct client *client = context;
    client->residents = wire_get_text(&message->payload, client->slot.arena);
    client->is_answered = true;
    return true;
}

static bool on_failed(void *context, struct message *message)
{
    struct client *client = context;
    client->failure_is_final = message->id == KEEPER_FAILED_FINALLY;
    client->must_plan_again = message->id == KEEPER_PLAN_AGAIN;
    client->peer.out_of_memory = message->id == KEEPER_OUT_OF_MEMORY;
    return peer_on_failed(&client->peer, message);
}

static void on_end(void *peer, UNUSED const char *fault)
{
    peer_lose(peer, "the warm sandbox's keeper was killed; the next call starts a new one");
}

static void on_no_answer(void *peer)
{
    on_end(peer, NULL);
}

static void attach(struct client *client, int fd)
{
    struct peer *peer = &client->peer;
    *peer = (struct peer){.loop = peer->loop, .channel = keeper_channel(peer->loop, fd)};
    channel_on(peer->channel, MESSAGE_READY, on_ready, client);
    channel_on(peer->channel, MESSAGE_SCAN, on_findings, client);
    channel_on(peer->channel, MESSAGE_PORTS, on_answer, client);
    channel_on(peer->channel, MESSAGE_CENSUS, on_answer, client);
    channel_on(peer->channel, MESSAGE_FAILED, on_failed, client);
    channel_on(peer->channel, MESSAGE_SAY, event_message_receive, NULL);
    channel_on_end(peer->channel, on_end, peer);
}

static void detach(struct client *client)
{
    if (client->peer.channel)
        channel_free(client->peer.channel);
    client->peer.channel = NULL;
}

static bool await_answer(struct client *client)
{
    client->is_answered = false;
    while (!client->is_answered && !client->peer.lost)
        loop_turn(client->peer.loop);
    if (client->peer.lost)
        detach(client);
    return !client->peer.lost;
}

static bool await_for(struct client *client, uint64_t limit_ms)
{
    struct timer patience = {.expired = on_no_answer, .context = &client->peer};
    loop_start_timer(client->peer.loop, &patience, limit_ms);
    bool answered = await_answer(client);
    loop_stop_timer(client->peer.loop, &patience);
    return answered;
}

bool client_await(struct client *client)
{
    return await_for(client, ANSWER_MS);
}

bool client_connect(struct client *client)
{
    int fd = slot_connect(&client->slot);
    if (fd < 0)
        return false;
    attach(client, fd);
    channel_send(client->peer.channel, MESSAGE_SCAN, 0, NULL);
    return client_await(client);
}

void client_greet(struct client *client, const struct plan *plan)
{
    AUTO_BUFFER struct buffer payload = {0};
    struct fit_need need = fit_need_of(plan);
    fit_write_need(&need, &payload);
    /* The same plan twice is no race with the files: the keeper goes by other settings. */
    bool is_last_try =
        ++client->tries >= MOST_TRIES || text_equal(client->guards.text, need.guards.text);
    client->guards = need.guards;
    client->must_plan_again = false;
    channel_send(client->peer.channel, MESSAGE_HELLO, is_last_try, &payload);
    channel_flush(client->peer.channel);
}

/* NULL if nothing runs there, or its keeper does not say. */
static const char *ask_neighbour(const struct client *client, const char *slot)
{
    struct client other = {.peer.loop = client->peer.loop, .slot = client->slot};
    other.slot.name = slot;
    int fd = slot_connect(&other.slot);
    if (fd < 0)
        return NULL;
    attach(&other, fd);
    channel_send(other.peer.channel, MESSAGE_CENSUS, 0, NULL);
    bool is_answered = await_for(&other, NEIGHBOUR_MS);
    detach(&other);
    return is_answered && *other.residents ? other.residents : NULL;
}

/* A new sandbox lacks the servers that the user has started in the workspace. */
static void tell_of_neighbours(const struct client *client, const char *workspace)
{
    struct warm_list list;
    struct error ignored;
    if (!warm_list_read(client->slot.arena, LISTED_SANDBOXES, &list, &ignored))
        return;
    if (strings_contain(&list.killed, workspace))
        event_notice(
            "the last warm sandbox was killed, with all that ran in it; this is a new one");
    EACH (entry, &list) {
        bool is_neighbour = text_equal(entry->workspace, workspace) && entry->slot &&
                            !text_equal(entry->slot, client->slot.name);
        const char *names = is_neighbour ? ask_neighbour(client, entry->slot) : NULL;
        if (names) {
            event_notice("these options get a warm sandbox of their own, and another one runs %s; "
                         "to reach that, give the options that it was started with",
                         names);
            return;
        }
    }
}

bool client_start(struct client *client, const struct runtime *runtime, const struct probe *probe,
                  const struct plan *plan, struct error *error)
{
    client->failure_is_final = true;
    client->tries = MOST_TRIES;
    AUTO_CLOSE int lock = slot_lock(&client->slot, true);
    if (lock < 0)
        return error_errno(error, "cannot lock the warm sandbox's place");
    detach(client);
    if (client_connect(client)) {
        client_greet(client, plan);
        if (client_await(client))
            return true;
    }
    struct keeper_order order = {runtime, probe, plan, client->slot.name, fit_need_of(plan)};
    int fd = keeper_spawn(client->slot.arena, &order, error);
    if (fd < 0)
        return false;
    attach(client, fd);
    if (!await_answer(client))
        return error_set(error, "%s", client->peer.fault.text);
    fd_close(&lock);
    tell_of_neighbours(client, plan->settings->workspace.identity);
    return true;
}

static void put_ports(struct buffer *payload, const struct port_pairs *ports)
{
    wire_put_u32(payload, (uint32_t)ports->count);
    EACH (port, ports)
        wire_put_bytes(payload, port, sizeof *port);
}

bool client_join_ports(struct client *client, const struct network_settings *network,
                       struct error *error)
{
    if (!client->has_host_ports && !network->host_ports.count && !network->published.count)
        return true;
    AUTO_BUFFER struct buffer payload = {0};
    put_ports(&payload, &network->host_ports);
    put_ports(&payload, &network->published);
    channel_send(client->peer.channel, MESSAGE_PORTS, 0, &payload);
    return await_answer(client) || error_set(error, "%s", client->peer.fault.text);
}

void client_close(struct client *client)
{
    detach(client);
    fd_close(&client->slot.folder);
}

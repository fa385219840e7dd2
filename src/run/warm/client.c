#include "run/warm/client.h"

#include "run/warm/event_message.h"
#include "run/warm/keeper.h"
#include "run/warm/warm_key.h"

enum { ANSWER_MS = 10000 };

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

static bool on_failed(void *context, struct message *message)
{
    struct client *client = context;
    client->failure_is_final = message->id == KEEPER_FAILED_FINALLY;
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

bool client_await(struct client *client)
{
    struct timer patience = {.expired = on_no_answer, .context = &client->peer};
    loop_start_timer(client->peer.loop, &patience, ANSWER_MS);
    bool answered = await_answer(client);
    loop_stop_timer(client->peer.loop, &patience);
    return answered;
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
    struct sha256_hex key = warm_key(plan);
    channel_send_text(client->peer.channel, MESSAGE_HELLO, 0, key.text);
    channel_flush(client->peer.channel);
}

bool client_start(struct client *client, const struct runtime *runtime, const struct probe *probe,
                  const struct plan *plan, struct error *error)
{
    client->failure_is_final = true;
    AUTO_CLOSE int lock = slot_lock(&client->slot, true);
    if (lock < 0)
        return error_errno(error, "cannot lock the warm sandbox's place");
    detach(client);
    if (client_connect(client)) {
        client_greet(client, plan);
        if (client_await(client))
            return true;
    }
    struct keeper_order order = {runtime, probe, plan, client->slot.name, warm_key(plan)};
    int fd = keeper_spawn(client->slot.arena, &order, error);
    if (fd < 0)
        return false;
    attach(client, fd);
    return await_answer(client) || error_set(error, "%s", client->peer.fault.text);
}

void client_close(struct client *client)
{
    detach(client);
    fd_close(&client->slot.folder);
}

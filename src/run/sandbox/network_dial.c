#include "run/sandbox/network_dial.h"

#include "base/reset.h"
#include "base/tcp.h"
#include "network/worker.h"

#include <stdlib.h>

struct network_call {
    struct network_call *next;
    uint32_t ticket;
    int outside; /* -1 for a probe */
};

static void remove_call(struct network_dial *dial, struct network_call **link)
{
    struct network_call *call = *link;
    *link = call->next;
    dial->call_count--;
    if (call->outside >= 0)
        reset_send(call->outside); /* the nearest thing to a refusal */
    fd_close(&call->outside);
    free(call);
}

static bool on_dialled(void *context, struct message *message)
{
    struct network_dial *dial = context;
    struct network_call **link = &dial->calls;
    while (*link && (*link)->ticket != message->id)
        link = &(*link)->next;
    if (!*link)
        return false;
    int *inside = &message->descriptors[0].fd;
    bool is_open = message->descriptor_count && tcp_adopt(*inside);
    if ((*link)->outside < 0)
        dial->probed = is_open ? DIAL_OPEN : DIAL_CLOSED;
    else if (is_open)
        dial->join(dial->context, fd_take(inside), fd_take(&(*link)->outside));
    remove_call(dial, link);
    return true;
}

void network_dial_start(struct network_dial *dial, struct peer *peer, network_dial_joiner *join,
                        void *context)
{
    *dial = (struct network_dial){.peer = peer, .join = join, .context = context};
    channel_on(peer->channel, MESSAGE_DIALLED, on_dialled, dial);
}

void network_dial_for(struct network_dial *dial, uint16_t port, int outside)
{
    if (outside >= 0 && dial->call_count >= WORKERS_MAX) {
        close(outside);
        return;
    }
    struct network_call *call = memory_new(sizeof *call);
    *call = (struct network_call){dial->calls, ++dial->last_ticket, outside};
    dial->calls = call;
    dial->call_count++;
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_u32(&payload, port);
    channel_send(dial->peer->channel, MESSAGE_DIAL, call->ticket, &payload);
}

bool network_dial_probe(struct network_dial *dial, uint16_t port)
{
    dial->probed = DIAL_UNANSWERED;
    network_dial_for(dial, port, -1);
    while (dial->probed == DIAL_UNANSWERED && !dial->peer->lost)
        loop_turn(dial->peer->loop);
    return dial->probed == DIAL_OPEN;
}

void network_dial_stop(struct network_dial *dial)
{
    while (dial->calls)
        remove_call(dial, &dial->calls);
}

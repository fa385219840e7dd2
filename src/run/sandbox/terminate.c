#include "run/sandbox/terminate.h"

#include "protocol/spawn.h"

struct termination {
    struct loop *loop;
    struct timer grace;
};

static bool on_all_ended(void *context, UNUSED struct message *message)
{
    struct termination *termination = context;
    loop_stop_timer(termination->loop, &termination->grace);
    return true;
}

static void on_grace_over(UNUSED void *context)
{
}

void terminate_all(struct peer *init)
{
    struct termination termination = {.loop = init->loop, .grace = {.expired = on_grace_over}};
    channel_on(init->channel, MESSAGE_TERMINATE, on_all_ended, &termination);
    channel_send(init->channel, MESSAGE_TERMINATE, 0, NULL);
    loop_start_timer(init->loop, &termination.grace, SPAWN_GRACE_MS);
    while (termination.grace.running && !init->lost)
        loop_turn(init->loop);
    loop_stop_timer(init->loop, &termination.grace);
    channel_on(init->channel, MESSAGE_TERMINATE, NULL, NULL);
}

#include "channel/pump.h"

#include "util/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>

struct pump_pair {
    struct pump pumps[2];
    void (*ended)(void *context);
    void *context;
};

void pump_part(struct pump_pair *pair)
{
    for (size_t i = 0; i < 2; i++)
        pump_stop(&pair->pumps[i]);
    for (size_t i = 0; i < 2; i++)
        close(pair->pumps[i].source.fd);
    free(pair);
}

static void on_direction_ended(void *context)
{
    struct pump_pair *pair = context;
    for (size_t i = 0; i < 2; i++)
        if (!pair->pumps[i].running)
            shutdown(pair->pumps[i].sink.fd, SHUT_WR);
    if (pair->pumps[0].running || pair->pumps[1].running)
        return;
    if (pair->ended)
        pair->ended(pair->context);
    pump_part(pair);
}

struct pump_pair *pump_join(struct loop *loop, int one, int other, void (*ended)(void *context),
                            void *context)
{
    struct pump_pair *pair = memory_new(sizeof *pair);
    pair->ended = ended;
    pair->context = context;
    int fds[] = {one, other};
    for (size_t i = 0; i < 2; i++) {
        fcntl(fds[i], F_SETFL, O_NONBLOCK);
        pair->pumps[i] = (struct pump){.context = pair, .ended = on_direction_ended};
        pump_start(&pair->pumps[i], loop, fds[i], fds[1 - i]);
    }
    return pair;
}

/* The process that holds a warm sandbox's channel, and serves clients on a private socket. */
#pragma once

#include "protocol/channel.h"
#include "run/warm/fit.h"

struct keeper_order {
    const struct runtime *runtime;
    const struct probe *probe;
    const struct plan *plan;
    const char *slot_name;
    struct fit_need need;
};

/* The id of a keeper's MESSAGE_FAILED. After a final one, no other backend is to be tried. */
enum keeper_failure {
    KEEPER_FAILED,
    KEEPER_FAILED_FINALLY,
    KEEPER_OUT_OF_MEMORY,
    KEEPER_PLAN_AGAIN, /* files may have changed since the client looked */
};

/* Starts a keeper, and returns a socket to it, or -1. After the events of its start comes
 * MESSAGE_READY or MESSAGE_FAILED. */
int keeper_spawn(struct arena *arena, const struct keeper_order *order, struct error *error);
/* For either end of a keeper's socket, which it takes over. */
struct channel *keeper_channel(struct loop *loop, int socket);

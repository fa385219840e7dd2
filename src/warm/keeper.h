/* The process that holds a warm sandbox's channel, and serves clients on a private socket. */
#pragma once

#include "runtimes/runtime.h"

struct keeper_order {
    const struct runtime *runtime;
    const struct probe *probe;
    const struct plan *plan;
    const char *slot_name;
    struct sha256_hex key;
};

/* Starts a keeper, and returns a socket to it, or -1. Its first message is MESSAGE_READY, or
 * MESSAGE_FAILED with an id of 1 if no other backend is to be tried. */
int keeper_spawn(struct arena *arena, const struct keeper_order *order, struct error *error);

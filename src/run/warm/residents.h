/* The processes in a warm sandbox, as its init reports them. */
#pragma once

#include "run/sandbox/peer.h"

struct residents {
    struct strings ids; /* sorted */
    const char *names;  /* "node, esbuild", for a line; NULL if nothing runs */
    bool listen;        /* on a TCP port */
};

/* Turns the loop. A lost sandbox has none. `listen` is found only on request. */
struct residents residents_ask(struct arena *arena, struct peer *init, bool finds_listeners);

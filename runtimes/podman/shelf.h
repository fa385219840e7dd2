/* Podman's images. */
#pragma once

#include "runtimes/image/store.h"
#include "runtimes/podman/tool.h"

struct shelf {
    struct store store;
    struct tool tool;
    const char *memo_prefix;
};

void shelf_open(struct shelf *shelf, struct arena *arena, const char *program,
                const struct settings *settings);

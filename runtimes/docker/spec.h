/* The request that creates a sandbox's container. */
#pragma once

#include "runtimes/container/container.h"

struct spec_choices {
    const char *runtime; /* NULL: the daemon's default */
    const char *network;
    bool has_selinux;
    bool remaps_users;
    struct strings read_only_paths; /* mounts of the daemon's own that are to be read-only */
    struct strings
        read_only_volumes; /* the same, for gVisor, which takes only a volume's own flag */
};

struct json *spec_make(const struct instance *instance, const struct container *container,
                       const struct spec_choices *choices);

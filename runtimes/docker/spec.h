/* The request that creates a sandbox's container. */
#pragma once

#include "runtimes/container/container.h"

struct spec_choices {
    const char *runtime; /* NULL: the daemon's default */
    const char *network;
    bool has_selinux;
    bool remaps_users;
    bool has_cdi_gpus;
    struct strings read_only_paths; /* mounts of the daemon's own that are to be read-only */
    struct strings
        read_only_volumes; /* the same, for gVisor, which takes only a volume's own flag */
};

struct json *spec_make(const struct instance *instance, const struct container *container,
                       const struct spec_choices *choices);

/* device_request.c */
/* From the daemon's /info. Refuses what gVisor cannot pass. */
bool device_request_choose(const struct json *info, const struct instance *instance,
                           struct spec_choices *choices, struct error *error);
void device_request_put(const struct instance *instance, struct json *host,
                        const struct container *container, const struct spec_choices *choices);

/* What Docker and Podman both need worked out before they can carry out a plan. */
#pragma once

#include "runtimes/image/image.h"
#include "runtimes/runtime.h"

/* On every container and network that qodersbx makes. */
#define CONTAINER_LABEL "qodersbx"

/* As NVIDIA's toolkit names them in the Container Device Interface. */
#define CONTAINER_CDI_GPUS "nvidia.com/gpu=all"

struct container {
    struct image image;
    /* Binds and scratch folders only. An engine puts parents first by itself. */
    VECTOR(struct mount) mounts;
    struct strings devices;   /* for the engine to pass by its own means */
    struct strings submounts; /* where the host has mounts of its own inside the binds */
};

/* Gets the image, and completes the instance's setup. Its ids must be final. */
bool container_prepare(struct image_store *store, struct instance *instance,
                       struct container *container, struct error *error);
bool container_is_current(struct image_store *store, const struct instance *instance,
                          const struct container *container);
/* An engine mounts things in its own storage, which a grant may hold. `folder` may be NULL. */
void container_allow_storage(struct instance *instance, const char *folder);
/* Those that init starts with. */
struct strings container_capabilities(struct arena *arena, const struct setup *setup);
/* The limits as an engine is told them. */
unsigned container_milli_cpus(const struct limits *limits);
int64_t container_pids(const struct limits *limits);
/* Refuses a limit that is asked for and is not among the ENFORCES_ bits. */
bool container_check_limits(const struct limits *limits, unsigned enforced, const char *engine,
                            struct error *error);

/* accounts.c */
bool accounts_mount(struct image_store *store, const struct instance *instance,
                    struct container *container, struct error *error);

/* host_root.c */
/* The image for a plan with ROOT_HOST. The plan's mounts must be in the container already. */
bool host_root_obtain(struct image_store *store, struct instance *instance,
                      struct container *container, struct error *error);

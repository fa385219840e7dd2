/* Podman's images. */
#pragma once

#include "runtimes/image/image_store.h"
#include "runtimes/podman/podman_command.h"

struct podman_images {
    struct image_store store;
    struct podman_command command;
    const char *cache_prefix;
};

void podman_images_open(struct podman_images *images, struct arena *arena, const char *program,
                        const struct settings *settings);

/* podman_removal.c */
void podman_removal_offer(struct image_store *store);

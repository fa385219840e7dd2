/* Docker's images. */
#pragma once

#include "runtimes/docker/api.h"
#include "runtimes/image/image_store.h"

struct docker_images {
    struct image_store store;
    struct api api;
};

/* After this succeeds, the store's close() is due. */
bool docker_images_open(struct docker_images *images, const char *socket, struct error *error);

/* docker_removal.c */
void docker_removal_offer(struct image_store *store);

/* build_command.c */
bool build_command_is_needed(struct api *api);
bool build_command_run(const struct api *api, const struct image_store_build *build,
                       struct error *error);

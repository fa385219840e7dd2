/* Docker's images. */
#pragma once

#include "runtimes/docker/api.h"
#include "runtimes/image/store.h"

struct catalog {
    struct store store;
    struct api api;
};

/* After this succeeds, the store's close() is due. */
bool catalog_open(struct catalog *catalog, const char *socket, struct error *error);

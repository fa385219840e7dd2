/* A Docker container that goes, with its volumes, when its owner lets go of it, or dies. */
#pragma once

#include "runtimes/docker/api.h"

struct lease {
    struct api *api;
    const char *name;
    const struct json *spec; /* for the remover, which has a copy of it */
    int remover;             /* a socket to it */
};

/* On a failure there is nothing to end. */
bool lease_create(struct lease *lease, struct api *api, const char *name, const struct json *spec,
                  struct error *error);
/* Removes the container now. */
void lease_cancel(struct lease *lease);
/* For a container that has been told to end. */
void lease_await_end(const struct lease *lease);
/* Leaves it to the remover, which lets the container end by itself first. */
void lease_release(struct lease *lease);

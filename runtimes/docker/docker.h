/* The parts of the docker runtime, which runsc shares. */
#pragma once

#include "runtimes/runtime.h"

enum docker_kernel { DOCKER_HOST_KERNEL, DOCKER_GVISOR };

void docker_probe(struct arena *arena, const struct settings *settings, struct probe *probe);
bool docker_start(const struct probe *probe, enum docker_kernel kernel, struct instance *instance,
                  struct error *error);
void docker_stop(struct instance *instance);
bool docker_is_current(struct instance *instance);
unsigned docker_limits_hit(struct instance *instance);
struct image_store *docker_open_store(struct arena *arena, const struct settings *settings,
                                      const struct probe *probe, struct error *error);

/* endpoint.c */
/* Connects once, for a ping. When the daemon is present, `found` is its socket's path. */
void endpoint_probe(struct arena *arena, const struct settings *settings, struct probe *probe);
bool endpoint_is_remote(struct arena *arena, const struct settings *settings);

/* far_files.c */
struct api;
struct container;
/* In place of mounts: puts our own files, and the command's folders, into a created container. */
bool far_files_put(struct api *api, const struct instance *instance,
                   const struct container *container, struct error *error);

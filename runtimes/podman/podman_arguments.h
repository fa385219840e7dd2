/* The arguments of `podman run` for a sandbox. */
#pragma once

#include "runtimes/container/container.h"

struct strings podman_arguments_for_run(const struct instance *instance,
                                        const struct container *container, int64_t pids);
/* The option under which the caller has the same ids inside as outside. */
const char *podman_arguments_for_ids(void);

#define PODMAN_NO_PROGRAM "/proc/qodersbx-trial" /* nobody can make that file */
/* Runs that program, with an empty folder for its root. */
struct strings podman_arguments_for_trial(struct arena *arena, const char *root);

/* The arguments of `podman run` for a sandbox. */
#pragma once

#include "runtimes/container/container.h"

struct strings podman_arguments_for_run(const struct instance *instance,
                                        const struct container *container);
/* The option under which the caller has the same ids inside as outside. */
const char *podman_arguments_for_ids(void);

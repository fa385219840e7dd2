/* Which limits Podman can enforce here. It would warn, and go on without one that it cannot. */
#pragma once

#include "runtimes/podman/podman_images.h"
#include "runtimes/runtime.h"

/* Refuses those that it cannot enforce. Sets `pids` to the value for --pids-limit, or to 0 if
 * that is to be left out. */
bool podman_limits_settle(const struct podman_images *images, struct instance *instance,
                          int64_t *pids, struct error *error);

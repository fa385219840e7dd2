/* The arguments of `podman run` for a sandbox. */
#pragma once

#include "runtimes/container/container.h"

struct strings words_for_run(const struct instance *instance, const struct container *container,
                             bool rootless);

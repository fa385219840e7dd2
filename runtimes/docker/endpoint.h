/* Where the Docker daemon listens, found as the docker command finds it. */
#pragma once

#include "runtimes/runtime.h"

/* Connects once and says nothing. When the daemon is present, `found` is its socket's path. */
void endpoint_probe(struct arena *arena, struct probe *probe);

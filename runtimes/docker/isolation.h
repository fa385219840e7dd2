/* The internal network that stands for "off" on Docker, shared by every sandbox. */
#pragma once

#include "runtimes/docker/api.h"

/* Creates it, or checks the one that is there. Returns its id, or NULL. */
const char *isolation_network(struct api *api, struct arena *arena, struct error *error);

/* Enters a container of LXD or Incus. Their exec passes no descriptor, so the plan's sources are
 * staged: they come in as disk devices, under a folder that only the container's root can open.
 * Init mounts them in its own namespace, and the devices are removed before any command starts. */
#pragma once

#include "guest/confine/root_plan.h"
#include "runtimes/lxc/lxd_client.h"
#include "runtimes/runtime.h"

/* The client has looked the container up, and found it. */
bool lxd_start(const struct lxd_client *client, struct root_plan *root_plan,
               struct instance *instance, struct error *error);

/* Root mounts the sources in the container itself, with the container's map of ids undone. The
 * daemon's own way of doing that fails in LXD 5.0 on newer kernels, and the only other way out
 * would be to make the container's root the host's. */
#pragma once

#include "runtimes/lxc/lxd_client.h"

/* `devices` is as for lxd_client_add_devices(). The first one holds the others' mount points. */
bool lxd_direct_mount(const struct lxd_client *client, const struct json *devices,
                      struct error *error);
/* Takes that first one away, and so all. */
bool lxd_direct_unmount(const struct lxd_client *client, const char *path, struct error *error);

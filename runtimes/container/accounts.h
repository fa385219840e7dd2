/* The image's /etc/passwd and /etc/group, with the command's user added. */
#pragma once

#include "runtimes/container/container.h"

bool accounts_mount(struct image_store *store, const struct instance *instance,
                    struct container *container, struct error *error);

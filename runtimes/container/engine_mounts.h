/* The plan's mounts, in the terms that an engine carries out faithfully. */
#pragma once

#include "runtimes/container/container.h"

/* No engine makes a link. Those in scratch folders are left to init, and go into the setup. */
bool engine_mounts_from_plan(struct instance *instance, struct container *container,
                             struct error *error);
/* Whether it is a link that the image has to hold. */
bool engine_mounts_is_image_link(struct arena *arena, const struct plan *plan,
                                 const struct mount *mount);
/* A read-only file of ours. */
void engine_mounts_add_file(struct arena *arena, struct container *container, const char *source,
                            const char *path);
/* The same for a file with this content, unless the user granted the host's own. */
bool engine_mounts_add_text(const struct instance *instance, struct container *container,
                            const char *text, const char *path, struct error *error);

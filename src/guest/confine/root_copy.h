/* Shows the present root, read-only, in a new one that has room for mount points which it lacks. */
#pragma once

#include "guest/confine/new_root.h"

/* Leaves out the `taken` paths. A folder on the way to one is rebuilt entry by entry, and any other
 * is bound whole. Leaves out mounts too, but for those of programs and /etc: a container's config
 * can mount any folder of the host, and no plan shows that. */
bool root_copy_root(struct new_root *root, const struct strings *taken, struct error *error);

/* A workspace's state is stored under a hash of its path. STATE/workspaces/ID/whereabouts leads
 * back: "qodersbx whereabouts 1\n", the mount point that the workspace was under, a NUL, and the
 * workspace's path. */
#pragma once

#include "base/memory.h"

struct whereabouts {
    const char *workspace; /* NULL if there is no sound record */
    const char *mount;
};

/* `folder` is the workspace's in the state, and exists. Without a record, it is never pruned. */
void whereabouts_note(const char *folder, const char *workspace);
struct whereabouts whereabouts_read(struct arena *arena, const char *folder);
bool whereabouts_is_mount_point(const char *path);

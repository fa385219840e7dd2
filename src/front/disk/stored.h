/* What the state folder holds, for du and prune. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <time.h>

enum presence {
    PRESENCE_PRESENT,
    PRESENCE_GONE,
    PRESENCE_IN_USE,      /* gone, but a sandbox of it still runs */
    PRESENCE_MOVED,       /* its checkpoints have yet to follow it */
    PRESENCE_UNREACHABLE, /* as on a disk that is not mounted */
    PRESENCE_UNKNOWN,     /* an older version stored it, and left no trace of its path */
};

struct stored_workspace {
    const char *folder; /* in the state */
    const char *path;   /* NULL if it is unknown */
    enum presence presence;
    time_t last_used;
};

struct stored_workspaces {
    VECTOR(struct stored_workspace);
};

bool stored_list(struct arena *arena, struct stored_workspaces *list, struct error *error);
/* "present", "gone", ... */
const char *stored_presence_name(enum presence presence);
/* The disk space of a file or tree. Follows no link, and counts a file with several names once. */
uint64_t stored_size(const char *path);
bool stored_remove(const struct stored_workspace *workspace, struct error *error);
/* Removes the tasks in a workspace's state that have no work left to apply, and names the others.
 * Returns whether there are any such. `workspace` is its path, or NULL. */
bool stored_keeps_tasks(const char *folder, const char *workspace, bool dry_run);

/* The host's files under a warm sandbox's guards, held open. Removing such a file removes the mount
 * on it, and the plan cannot tell: the next file of that name often gets the same inode number. */
#pragma once

#include "plan/plan.h"

struct anchor {
    const char *descriptor; /* its link in /proc; NULL if nothing is held */
    const char *path;
};

struct anchors {
    struct anchor *items; /* beside the plan's mounts */
    size_t count;
};

/* Holds, for as long as this process lives, those that exist and are not held yet. */
void anchors_take(struct arena *arena, const struct plan *plan, struct anchors *anchors);
/* Whether each still has the name that it had. */
bool anchors_hold(const struct anchors *anchors);

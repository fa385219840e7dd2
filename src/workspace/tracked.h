/* What git tracks in one checkout. Its index is read when it is first asked for, by any thread. */
#pragma once

#include "base/memory.h"

/* For the checkout at or above `folder`, a path below the workspace. */
struct tracked *tracked_new(struct arena *arena, const char *workspace, const char *folder);
/* Whether it tracks `path` or something under it. In doubt, yes. `arena` must last as long as the
 * first one. */
bool tracked_holds(struct arena *arena, struct tracked *tracked, const char *path);

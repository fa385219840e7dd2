/* Paths as a command sees them. Nothing here touches a file that the plan does not show, so no
 * result depends on what exists outside. */
#pragma once

#include "policy/plan/plan.h"

/* An absolute path with its symlinks followed, as far as they can be seen from inside. */
const char *inside_path_resolve(struct arena *arena, const struct plan *plan, const char *path);
/* Opens the host's file behind a resolved path; -1 if there is none, or it is not shown. */
int inside_path_open(struct arena *arena, const struct plan *plan, const char *path, int flags);
/* The innermost mount that does more than pin a folder; NULL if there is none. */
const struct mount *inside_path_holder(struct arena *arena, const struct plan *plan,
                                       const char *path);

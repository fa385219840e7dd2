/* Whether a live process, on the host or in any sandbox, is working on files that are to change. */
#pragma once

#include "workspace/apply.h"
#include "workspace/safe_path.h"

/* False, with an error that names the file and if possible the process, if one is. `present` lists
 * the whole folder. `has_unseen` says that a sandbox may run whose processes /proc does not show.
 */
bool writers_check(struct safe_path *files, const struct listing *present,
                   const struct changes *changes, bool has_unseen, struct error *error);
/* "process 12 (vim)" */
const char *writers_describe(struct arena *arena, pid_t process);

/* Limits for the backends that have no engine to set them: a control group for each sandbox. */
#pragma once

#include "policy/settings/settings.h"

#include <sys/types.h>

/* The ENFORCES_ bits of the limits that are asked for and that this user can set. */
unsigned cgroup_enforceable(struct arena *arena, const struct limits *limits);
/* Moves `process` into new groups with those of the limits that are in `wanted`. Returns a
 * descriptor, or -1: when it is closed and the groups are empty, they are removed. */
int cgroup_confine(struct arena *arena, const char *name, pid_t process,
                   const struct limits *limits, unsigned wanted, struct error *error);

/* Puts guards back in a running sandbox, from the host. It needs no privilege: the user owns the
 * sandbox's user namespace. */
#pragma once

#include "policy/plan/guarded.h"

/* Mounts each guard that is missing in the mount namespace `mounts_fd`. */
bool remount_guards(const struct guarded *guarded, int mounts_fd, struct error *error);

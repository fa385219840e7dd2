/* A second wall behind the mounts, where the kernel has Landlock. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* From now on, writing works only under these paths, and neither signals nor abstract sockets
 * reach outside. The second matters when the host's network is shared. */
bool landlock_restrict(const struct strings *writable, struct error *error);

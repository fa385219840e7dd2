/* Where a path on the host leads, and by way of which links. */
#pragma once

#include "base/text.h"

#include <sys/stat.h>

struct place_link {
    const char *path; /* its folder is a real path */
    const char *target;
};

struct place {
    const char *named;
    const char *real;
    struct stat status;
    VECTOR(struct place_link) links;
};

/* `path` is absolute. False, with errno set, if it leads nowhere; after EACCES, `real` is the last
 * folder that was reached. ENOTCONN stands for a stalled mount. */
bool place_find(struct arena *arena, const char *path, struct place *place);
/* The first link on the way that lies in one of the folders, or NULL. */
const char *place_link_within(const struct place *place, const struct strings *folders);
/* The same for the folders that were the workspace of any run. */
const char *place_link_in_past_workspace(struct arena *arena, const struct place *place);
/* What the link holds, or NULL. `folder` is a descriptor or AT_FDCWD. */
const char *place_read_link(struct arena *arena, int folder, const char *path);

/* Where a path on the host leads, and by way of which links. */
#pragma once

#include "policy/plan/draft.h"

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
 * folder that was reached. ENOTCONN stands for a stalled mount.
 *
 * Where the workspace is a copy, a path or link that leads into the user's own folder goes on in
 * the copy. That is how every grant and guard comes to apply there. */
bool place_find(const struct draft *draft, const char *path, struct place *place);
/* The same, with no regard to a copy. */
bool place_find_on_host(struct arena *arena, const char *path, struct place *place);
/* The first link on the way that this run's sandbox can change, or NULL. */
const char *place_changeable_link(const struct draft *draft, const struct place *place);
/* Whether no sandbox can write the file or redirect its name, so that it may name others. */
bool place_may_name_others(const struct draft *draft, const struct place *place);
/* As place_changeable_link(), or else the first that lies in the workspace of any earlier run. */
const char *place_untrusted_link(const struct draft *draft, const struct place *place);

/* ACLs and other extended attributes. Labels and signatures under "security." are the kernel's own,
 * and are left to it. Failures leave errno set. */
#pragma once

#include "workspace/listing.h"

/* Reads those of `name` in the open folder `fd` into the item; with no name, those of `fd`. */
bool attributes_read(struct arena *arena, int fd, const char *name, struct item *item);
/* Whether `present` has the type, the mode and the attributes that `saved` would come back with. */
bool attributes_same(const struct item *saved, const struct item *present);
/* The mode that `saved` comes back with, in place of `present` (or NULL). Format 1 has no ACLs, and
 * the group bits may have been an ACL's mask. So if others may not read the file, its group gets
 * only what others have, or what it has now. */
mode_t attributes_mode(const struct item *saved, const struct item *present);
/* Gives the file or folder exactly the saved attributes, then that mode, less what is not
 * `allowed`. Where the checkpoint has none recorded, those of `present` (or NULL) stay. `fd` may be
 * O_PATH. Call it last: a write or a new owner clears some. A failure grants nothing more. */
bool attributes_apply(int fd, const struct item *saved, const struct item *present, mode_t allowed);

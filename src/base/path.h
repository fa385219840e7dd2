/* Paths as text. Only the last four functions look at the disk. */
#pragma once

#include "base/text.h"

/* `name` itself if it is absolute. */
char *path_join(struct arena *arena, const char *folder, const char *name);
char *path_parent(struct arena *arena, const char *path);
const char *path_name(const char *path);
/* An absolute path without ".", "..", or doubled and trailing slashes. */
char *path_clean(struct arena *arena, const char *path);
/* Whether `path` is `folder` or lies under it, by whole components. Both must be clean. */
bool path_within(const char *path, const char *folder);
bool path_within_any(const char *path, const struct strings *folders);
/* The part of `path` below `folder`: "" if they are the same, NULL if it lies elsewhere. */
const char *path_below(const char *path, const char *folder);
/* A path in `from` as the same path in `to`. Any other path is returned as it is. */
const char *path_rebase(struct arena *arena, const char *path, const char *from, const char *to);
/* With every link followed; NULL, with errno set, if it does not exist or is in a stalled mount. */
char *path_real(struct arena *arena, const char *path);
/* The real path of the part that exists, followed by the rest. `path` must be absolute. */
char *path_resolve(struct arena *arena, const char *path);
/* Whether the folder has an entry of that name, be it a link that leads nowhere. */
bool path_has_entry(struct arena *arena, const char *folder, const char *name);
/* What the link holds, or NULL. `folder` is a descriptor or AT_FDCWD. */
const char *path_read_link(struct arena *arena, int folder, const char *path);

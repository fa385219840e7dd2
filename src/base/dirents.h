/* A folder's entries, with as few calls as the kernel allows. */
#pragma once

#include "base/text.h"

#include <dirent.h>
#include <sys/stat.h>

struct dirents {
    int fd;
    bool failed;
    size_t next;
    size_t filled;
    _Alignas(struct dirent64) char bytes[8 * 1024];
};

void dirents_start(struct dirents *listing, int fd);
/* The next entry but "." and "..", always with its type; NULL at the end or on a failure. */
const struct dirent64 *dirents_next(struct dirents *listing);
/* The paths of the entries of one type, such as DT_DIR. `path` may lead through no link. */
struct strings dirents_paths(struct arena *arena, const char *path, unsigned char type);
/* The paths under the folder that match a pattern of glob(7), sorted. */
struct strings dirents_matches(struct arena *arena, const char *folder, const char *pattern);
/* Whether the folder is closed to us, though a command with our id could open it up again. */
bool dirents_is_locked(const struct stat *status);

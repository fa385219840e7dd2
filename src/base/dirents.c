#include "base/dirents.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>

void dirents_start(struct dirents *listing, int fd)
{
    listing->fd = fd;
    listing->failed = false;
    listing->next = listing->filled = 0;
}

const struct dirent64 *dirents_next(struct dirents *listing)
{
    for (;;) {
        if (listing->next == listing->filled) {
            ssize_t got = getdents64(listing->fd, listing->bytes, sizeof listing->bytes);
            listing->failed = got < 0 && errno != ENOENT;
            if (got <= 0)
                return NULL;
            listing->next = 0;
            listing->filled = (size_t)got;
        }
        struct dirent64 *entry = (struct dirent64 *)(listing->bytes + listing->next);
        listing->next += entry->d_reclen;
        const char *name = entry->d_name;
        if (name[0] == '.' && (!name[1] || (name[1] == '.' && !name[2])))
            continue;
        struct stat status;
        if (entry->d_type == DT_UNKNOWN &&
            fstatat(listing->fd, name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            entry->d_type = IFTODT(status.st_mode);
        return entry;
    }
}

struct strings dirents_paths(struct arena *arena, const char *path, unsigned char type)
{
    struct strings paths = {0};
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    struct dirents listing;
    dirents_start(&listing, fd);
    for (const struct dirent64 *entry; fd >= 0 && (entry = dirents_next(&listing));)
        if (entry->d_type == type)
            strings_add(arena, &paths, path_join(arena, path, entry->d_name));
    return paths;
}

bool dirents_is_locked(const struct stat *status)
{
    return S_ISDIR(status->st_mode) && (status->st_mode & 0500) != 0500 && status->st_uid != 0 &&
           status->st_uid == geteuid();
}

#include "workspace/reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>

/* One for all workspaces, at the top of the state folder. */
#define RESERVE "../../../reserve"

enum { RESERVE_BYTES = 128 * 1024, PLENTY = 4 * RESERVE_BYTES };

void reserve_reserve(const struct store *store)
{
    struct statvfs disk;
    if (faccessat(store->folder, RESERVE, F_OK, 0) == 0 || fstatvfs(store->folder, &disk) < 0 ||
        disk.f_bavail * disk.f_frsize < PLENTY)
        return;
    AUTO_CLOSE int fd = openat(store->folder, RESERVE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && posix_fallocate(fd, 0, RESERVE_BYTES) != 0)
        reserve_release(store);
}

bool reserve_release(const struct store *store)
{
    return unlinkat(store->folder, RESERVE, 0) == 0;
}

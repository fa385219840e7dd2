/* A library that commands preload under the gVisor of 2022. That refuses a flag which `ls` and
 * `stat` pass since coreutils 9.1, and which means nothing there. It is linked against no C
 * library, so that it loads with any. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int statx(int dirfd, const char *path, int flags, unsigned mask, struct statx *buf)
{
    return (int)syscall(SYS_statx, dirfd, path, flags & ~AT_NO_AUTOMOUNT, mask, buf);
}

/* Making what a change wants, with its bytes, owners and attributes, before it takes its place. */
#include "base/file.h"
#include "workspace/apply.h"
#include "workspace/attributes.h"

#include <fcntl.h>
#include <string.h>

static int create_draft(int parent, const char *name, const struct item *item)
{
    if (S_ISREG(item->mode))
        return openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int made = S_ISLNK(item->mode)   ? symlinkat(item->target, parent, name)
               : S_ISDIR(item->mode) ? mkdirat(parent, name, S_IRWXU)
                                     : mkfifoat(parent, name, 0600);
    AUTO_CLOSE int fd = made < 0 ? -1 : openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return -1;
    errno = EEXIST; /* for when a running command has put something else there */
    return (status.st_mode & S_IFMT) == (item->mode & S_IFMT) ? fd_take(&fd) : -1;
}

/* Only root can give a file away. Returns the mode bits that are safe with the owners it has. */
static mode_t set_owners(int fd, struct change *change)
{
    const struct item *item = change->wanted;
    if (fchownat(fd, "", item->uid, item->gid, AT_EMPTY_PATH) == 0)
        return ALLPERMS;
    struct stat status;
    mode_t allowed = ALLPERMS & ~(S_ISREG(item->mode) ? S_ISUID | S_ISGID : 0);
    mode_t group_only = item->mode & S_IRWXG & ~(item->mode << 3);
    if (fchownat(fd, "", (uid_t)-1, item->gid, AT_EMPTY_PATH) == 0 || !group_only ||
        (fstat(fd, &status) == 0 && status.st_gid == item->gid))
        return allowed;
    change->shortfall = EPERM;
    return allowed & ~group_only;
}

bool staging_set_attributes(int fd, struct change *change, mode_t allowed)
{
    struct item item = *change->wanted;
    item.mode |= S_ISDIR(item.mode) ? S_IRWXU : 0;
    if (S_ISLNK(item.mode) || attributes_apply(fd, &item, change->present, allowed))
        return true;
    change->shortfall = errno;
    return errno != ENOSPC && errno != EDQUOT;
}

static bool set_time(int fd, const struct item *item)
{
    int64_t fraction = (item->mtime_ns % LISTING_SECOND + LISTING_SECOND) % LISTING_SECOND;
    const struct timespec times[2] = {
        {.tv_nsec = UTIME_OMIT},
        {.tv_sec = (item->mtime_ns - fraction) / LISTING_SECOND, .tv_nsec = fraction}};
    return futimens(fd, times) == 0;
}

bool staging_make(const struct apply_source *source, struct change *change, int parent,
                  const char *name, struct error *error)
{
    const struct item *item = change->wanted;
    AUTO_CLOSE int fd = create_draft(parent, name, item);
    if (fd < 0 || (change->text && !file_write_all(fd, change->text, strlen(change->text))))
        return error_errno(error, "cannot write %s", item->path);
    if (S_ISREG(item->mode) && !change->text && !source->fill(source->context, item, fd, error))
        return false;
    return (staging_set_attributes(fd, change, set_owners(fd, change)) &&
            (!change->keeps_time || !S_ISREG(item->mode) || set_time(fd, item))) ||
           error_errno(error, "cannot write %s", item->path);
}

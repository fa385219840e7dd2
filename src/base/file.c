#include "base/file.h"

#include "base/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { READ_FLAGS = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, READ_STEP = 16 * 1024 };

/* For kernels without openat2. */
static int open_step_by_step(int folder, const char *path, int flags)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings steps = text_split(&arena, path, "/");
    AUTO_CLOSE int at = openat(folder, *path == '/' ? "/" : ".", O_PATH | O_CLOEXEC);
    for (size_t i = 0; at >= 0 && i + 1 < steps.count; i++) {
        AUTO_CLOSE int parent = at;
        at = openat(parent, steps.items[i], O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC);
    }
    if (at < 0)
        return -1;
    const char *name = steps.count ? steps.items[steps.count - 1] : ".";
    AUTO_CLOSE int fd = openat(at, name, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct stat status;
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISLNK(status.st_mode)) {
        errno = ELOOP;
        return -1;
    }
    return fd_take(&fd);
}

int file_open_no_links(int folder, const char *path, int flags)
{
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
                           .mode = flags & O_CREAT ? 0600 : 0,
                           .resolve = RESOLVE_NO_SYMLINKS};
    int fd = (int)syscall(SYS_openat2, folder, path, &how, sizeof how);
    return fd < 0 && errno == ENOSYS ? open_step_by_step(folder, path, flags) : fd;
}

bool file_read_fd(int fd, size_t limit, struct buffer *content)
{
    for (size_t total = 0; total <= limit;) {
        size_t step = total < READ_STEP ? READ_STEP - total : total;
        ssize_t got = read(fd, buffer_reserve(content, step), step);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0;
        buffer_commit(content, (size_t)got);
        total += (size_t)got;
    }
    errno = EFBIG;
    return false;
}

static char *read_regular(struct arena *arena, int fd, size_t limit, size_t *length)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return NULL;
    if (!S_ISREG(status.st_mode)) {
        errno = S_ISDIR(status.st_mode) ? EISDIR : EINVAL;
        return NULL;
    }
    /* Mostly the size is right, and the bytes need no copy. In /proc it is 0. */
    size_t size = (size_t)status.st_size;
    char *bytes = size && size <= limit ? arena_alloc(arena, size + 1) : NULL;
    if (bytes && pread(fd, bytes, size + 1, 0) == status.st_size) {
        if (length)
            *length = size;
        return bytes;
    }
    AUTO_BUFFER struct buffer content = {0};
    if (!file_read_fd(fd, limit, &content))
        return NULL;
    if (length)
        *length = content.length;
    return buffer_copy(arena, &content);
}

char *file_read(struct arena *arena, const char *path, size_t limit, size_t *length)
{
    AUTO_CLOSE int fd = open(path, READ_FLAGS);
    return read_regular(arena, fd, limit, length);
}

char *file_read_no_links(struct arena *arena, const char *path, size_t limit, size_t *length)
{
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, path, READ_FLAGS);
    return read_regular(arena, fd, limit, length);
}

bool file_write_all(int fd, const void *bytes, size_t length)
{
    for (const char *next = bytes; length;) {
        ssize_t written = write(fd, next, length);
        if (written >= 0) {
            next += written;
            length -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

bool file_write_text(const char *path, const char *text)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && file_write_all(fd, text, strlen(text));
}

static bool replace(const char *path, const void *bytes, size_t length, mode_t mode, bool syncs,
                    struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    char *draft = arena_format(&arena, "%s.XXXXXX", path);
    AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "cannot write %s", path);
    if (file_write_all(fd, bytes, length) && fchmod(fd, mode) == 0 &&
        (!syncs || fdatasync(fd) == 0) && rename(draft, path) == 0)
        return true;
    error_errno(error, "cannot write %s", path);
    unlink(draft);
    return false;
}

bool file_replace(const char *path, const void *bytes, size_t length, mode_t mode,
                  struct error *error)
{
    return replace(path, bytes, length, mode, true, error);
}

void file_replace_cache(const char *path, const void *bytes, size_t length)
{
    struct error ignored;
    replace(path, bytes, length, 0600, false, &ignored);
}

bool file_make_folders(const char *path, mode_t mode, struct error *error)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return true;
    if (errno != ENOENT || !strchr(path, '/'))
        return error_errno(error, "cannot create %s", path);
    AUTO_ARENA struct arena arena = {0};
    if (!file_make_folders(path_parent(&arena, path), mode, error))
        return false;
    return mkdir(path, mode) == 0 || errno == EEXIST ||
           error_errno(error, "cannot create %s", path);
}

static bool remove_entry(int folder, const char *name, const dev_t *device, struct error *error);

static bool empty_folder(int folder, const char *name, const dev_t *device, struct error *error)
{
    /* Should this fail, the open or an unlink says why. */
    (void)!fchmodat(folder, name, 0700, AT_SYMLINK_NOFOLLOW);
    AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return error_errno(error, "cannot open %s", name);
    if (device && status.st_dev != *device)
        return error_set(error, "cannot remove %s: another file system is mounted there", name);
    DIR *listing = fdopendir(fd);
    if (!listing)
        return error_errno(error, "cannot read %s", name);
    fd_take(&fd);
    bool emptied = true;
    for (struct dirent *entry; emptied && (entry = readdir(listing));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            emptied = remove_entry(dirfd(listing), entry->d_name, &status.st_dev, error);
    closedir(listing);
    return emptied;
}

static bool remove_entry(int folder, const char *name, const dev_t *device, struct error *error)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.StdCLibraryFunctions): dirfd() cannot fail */
    if (unlinkat(folder, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return error_errno(error, "cannot remove %s", name);
    if (!empty_folder(folder, name, device, error))
        return false;
    return unlinkat(folder, name, AT_REMOVEDIR) == 0 ||
           error_errno(error, "cannot remove %s", name);
}

bool file_remove_tree(int folder, const char *name, struct error *error)
{
    return remove_entry(folder, name, NULL, error);
}

#include "workspace/safe_path.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

struct safe_path safe_path_start(int root)
{
    return (struct safe_path){.root = root, .parent = -1};
}

void safe_path_end(struct safe_path *files)
{
    fd_close(&files->parent);
    buffer_free(&files->parent_path);
}

int safe_path_open(int root, const char *path, int flags)
{
    AUTO_CLOSE int step = -1;
    while (strnlen(path, PATH_MAX) == PATH_MAX) {
        const char *slash = memrchr(path, '/', PATH_MAX);
        if (!slash)
            break;
        char head[PATH_MAX];
        *(char *)mempcpy(head, path, (size_t)(slash - path)) = '\0';
        AUTO_CLOSE int before = step;
        root = step = file_open_no_links(root, head, O_PATH | O_DIRECTORY);
        if (step < 0)
            return -1;
        path = slash + 1;
    }
    return file_open_no_links(root, *path ? path : ".", flags);
}

int safe_path_parent(struct safe_path *files, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return files->root;
    size_t length = (size_t)(slash - path);
    struct buffer *known = &files->parent_path;
    if (files->parent >= 0 && known->length == length && memcmp(known->bytes, path, length) == 0)
        return files->parent;
    safe_path_forget(files);
    buffer_truncate(known, 0);
    buffer_add(known, path, length);
    files->parent = safe_path_open(files->root, known->bytes, O_PATH | O_DIRECTORY);
    return files->parent;
}

void safe_path_forget(struct safe_path *files)
{
    fd_close(&files->parent);
}

bool safe_path_examine(struct safe_path *files, const char *path, struct stat *status)
{
    int parent = safe_path_parent(files, path);
    return parent >= 0 &&
           fstatat(parent, path_name(path), status, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
}

int safe_path_file(struct safe_path *files, const char *path)
{
    int parent = safe_path_parent(files, path);
    int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    return parent < 0 ? -1 : openat(parent, path_name(path), flags);
}

bool safe_path_set_mode(const struct safe_path *files, const char *path, mode_t mode)
{
    AUTO_CLOSE int fd = safe_path_open(files->root, path, O_PATH);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0)
        return false;
    if ((status.st_mode & S_IFMT) != (mode & S_IFMT)) {
        errno = ENOENT;
        return false;
    }
    /* fchmod() would need a descriptor that the present mode may not let us open. */
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", fd);
    return status.st_mode == mode || chmod(handle, mode & ALLPERMS) == 0;
}

bool safe_path_vanished(void)
{
    return errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == ENXIO;
}

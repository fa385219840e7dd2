#include "base/path.h"

#include "base/file.h"
#include "base/stalled.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

char *path_join(struct arena *arena, const char *folder, const char *name)
{
    if (*name == '/' || !*folder)
        return arena_copy(arena, name);
    size_t length = strlen(folder);
    char *joined = arena_alloc(arena, length + strlen(name) + 2);
    char *end = mempcpy(joined, folder, length);
    if (*name && end[-1] != '/')
        *end++ = '/';
    memcpy(end, name, strlen(name) + 1);
    return joined;
}

char *path_parent(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return arena_copy(arena, ".");
    return arena_copy_bytes(arena, path, slash == path ? 1 : (size_t)(slash - path));
}

const char *path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *path_clean(struct arena *arena, const char *path)
{
    char *clean = arena_alloc(arena, strlen(path) + 2);
    size_t used = 0;
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        if (length == 2 && path[0] == '.' && path[1] == '.') {
            while (used && clean[--used] != '/')
                continue;
        } else if (length != 1 || path[0] != '.') {
            clean[used++] = '/';
            memcpy(clean + used, path, length);
            used += length;
        }
        path += length;
    }
    if (!used)
        clean[used++] = '/';
    clean[used] = '\0';
    return clean;
}

const char *path_below(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    if (!rest || !*rest || strcmp(folder, "/") == 0)
        return rest;
    return *rest == '/' ? rest + 1 : NULL;
}

bool path_within(const char *path, const char *folder)
{
    return path_below(path, folder) != NULL;
}

bool path_within_any(const char *path, const struct strings *folders)
{
    EACH (folder, folders)
        if (path_within(path, *folder))
            return true;
    return false;
}

const char *path_rebase(struct arena *arena, const char *path, const char *from, const char *to)
{
    const char *rest = text_equal(from, to) ? NULL : path_below(path, from);
    return rest ? path_join(arena, to, rest + strspn(rest, "/")) : path;
}

char *path_real(struct arena *arena, const char *path)
{
    char real[PATH_MAX];
    if (stalled_on_way(path)) {
        errno = ENOTCONN;
        return NULL;
    }
    return realpath(path, real) ? arena_copy(arena, real) : NULL;
}

/* One call, where realpath() makes one for each component. */
static bool has_no_link(const char *path)
{
    if (*path != '/' || stalled_on_way(path))
        return false;
    AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, path, O_PATH);
    return fd >= 0 || errno == ENOENT;
}

char *path_resolve(struct arena *arena, const char *path)
{
    if (has_no_link(path))
        return path_clean(arena, path);
    char *head = arena_copy(arena, path);
    char *real = path_real(arena, head);
    if (real)
        return real;
    for (char *slash; !real && (slash = strrchr(head, '/'));) {
        *slash = '\0';
        real = path_real(arena, *head ? head : "/");
    }
    return path_clean(arena, arena_format(arena, "%s/%s", real ? real : "", path + strlen(head)));
}

bool path_has_entry(struct arena *arena, const char *folder, const char *name)
{
    struct stat status;
    return lstat(path_join(arena, folder, name), &status) == 0;
}

const char *path_read_link(struct arena *arena, int folder, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder, path, target, sizeof target);
    return length < 0 ? NULL : arena_copy_bytes(arena, target, (size_t)length);
}

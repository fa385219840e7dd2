#include "policy/plan/place.h"

#include "base/file.h"
#include "base/past_workspace.h"
#include "base/path.h"
#include "base/stalled.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

enum { MAX_LINKS = 40, SHORT_PATH_STEPS = 3 };

static bool follow(struct arena *arena, const char *path, struct place *place)
{
    if (*path == '/')
        place->real = "/";
    struct strings steps = text_split(arena, path, "/");
    if (!steps.count)
        return lstat(place->real, &place->status) == 0;
    EACH (step, &steps) {
        const char *next = path_clean(arena, path_join(arena, place->real, *step));
        if (lstat(next, &place->status) < 0)
            return false;
        if (!S_ISLNK(place->status.st_mode)) {
            place->real = next;
            continue;
        }
        if (place->links.count == MAX_LINKS) {
            errno = ELOOP;
            return false;
        }
        const char *target = place_read_link(arena, AT_FDCWD, next);
        if (!target)
            return false;
        PUSH(arena, &place->links, (struct place_link){next, target});
        if (!follow(arena, target, place))
            return false;
    }
    return true;
}

static size_t count_steps(const char *path)
{
    size_t count = 0;
    for (; *path; path++)
        count += *path == '/';
    return count;
}

bool place_find(struct arena *arena, const char *path, struct place *place)
{
    *place = (struct place){.named = path_clean(arena, path), .real = "/"};
    if (stalled_on_way(path)) {
        errno = ENOTCONN;
        return false;
    }
    /* Most paths hold no link, which three calls show however long they are. */
    if (count_steps(path) > SHORT_PATH_STEPS) {
        AUTO_CLOSE int fd = file_open_no_links(AT_FDCWD, path, O_PATH);
        if (fd >= 0) {
            place->real = place->named;
            return fstat(fd, &place->status) == 0;
        }
        if (errno == ENOENT)
            return false;
    }
    return follow(arena, path, place);
}

const char *place_link_within(const struct place *place, const struct strings *folders)
{
    EACH (link, &place->links)
        if (path_within_any(link->path, folders))
            return link->path;
    return NULL;
}

const char *place_link_in_past_workspace(struct arena *arena, const struct place *place)
{
    EACH (link, &place->links)
        if (past_workspace_around(arena, path_parent(arena, link->path)))
            return link->path;
    return NULL;
}

const char *place_read_link(struct arena *arena, int folder, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder, path, target, sizeof target);
    return length < 0 ? NULL : arena_copy_bytes(arena, target, (size_t)length);
}

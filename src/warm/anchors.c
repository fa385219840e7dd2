#include "warm/anchors.h"

#include "util/path.h"

#include <fcntl.h>
#include <limits.h>

/* A guard's own source may be a stand-in, so the way is through the bind that it lies in. */
static const char *under_guard(struct arena *arena, const struct plan *plan, const char *path)
{
    const struct mount *holder = NULL;
    EACH (mount, &plan->mounts)
        if (mount->kind == MOUNT_BIND && !mount->is_guard && path_within(path, mount->path))
            holder = mount;
    return holder ? path_join(arena, holder->source, path_below(path, holder->path)) : path;
}

static const char *path_to_hold(struct arena *arena, const struct plan *plan,
                                const struct mount *mount)
{
    if (mount->kind == MOUNT_BIND && mount->is_folder && !mount->inode)
        return mount->source; /* a folder of ours, such as the private home */
    return mount->is_guard ? under_guard(arena, plan, mount->path) : NULL;
}

static const char *read_name(const char *descriptor, char name[PATH_MAX])
{
    ssize_t length = readlink(descriptor, name, PATH_MAX - 1);
    name[LARGER(length, (ssize_t)0)] = '\0';
    return name;
}

void anchors_take(struct arena *arena, const struct plan *plan, struct anchors *anchors)
{
    anchors->count = plan->mounts.count;
    if (!anchors->items)
        anchors->items = arena_alloc(arena, anchors->count * sizeof *anchors->items);
    for (size_t i = 0; i < anchors->count; i++) {
        struct anchor *anchor = &anchors->items[i];
        const char *path = anchor->path ? NULL : path_to_hold(arena, plan, &plan->mounts.items[i]);
        int fd = path ? open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC) : -1;
        if (fd < 0)
            continue;
        char name[PATH_MAX];
        anchor->descriptor = arena_format(arena, "/proc/self/fd/%d", fd);
        anchor->path = arena_copy(arena, read_name(anchor->descriptor, name));
    }
}

bool anchors_hold(const struct anchors *anchors)
{
    char name[PATH_MAX];
    EACH (anchor, anchors)
        if (anchor->path && !text_equal(read_name(anchor->descriptor, name), anchor->path))
            return false;
    return true;
}

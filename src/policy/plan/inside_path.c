#include "policy/plan/inside_path.h"

#include "base/file.h"
#include "base/path.h"
#include "base/stalled.h"

#include <fcntl.h>
#include <string.h>

enum { STEPS_MAX = 256 }; /* of a path and of its links together */

const struct mount *inside_path_holder(struct arena *arena, const struct plan *plan,
                                       const char *path)
{
    const struct mount *mount = plan_mount_of(plan, path);
    while (mount && mount->is_pin)
        mount = plan_mount_of(plan, path_parent(arena, mount->path));
    return mount;
}

int inside_path_open(struct arena *arena, const struct plan *plan, const char *path, int flags)
{
    const struct mount *mount = plan_mount_of(plan, path);
    if (!mount || mount->kind != MOUNT_BIND)
        return -1;
    const char *real = path_rebase(arena, path, mount->path, mount->source);
    return stalled_at(real) ? -1 : file_open_no_links(AT_FDCWD, real, flags);
}

static const char *link_at(struct arena *arena, const struct plan *plan, const char *path)
{
    const struct mount *mount = plan_mount_of(plan, path);
    if (mount && mount->kind == MOUNT_LINK && text_equal(mount->path, path))
        return mount->source;
    AUTO_CLOSE int fd = inside_path_open(arena, plan, path, O_PATH | O_NOFOLLOW);
    return fd < 0 ? NULL : path_read_link(arena, fd, "");
}

const char *inside_path_resolve(struct arena *arena, const struct plan *plan, const char *path)
{
    const char *done = "/";
    for (int step = 0; step < STEPS_MAX && *(path += strspn(path, "/")); step++) {
        size_t length = strcspn(path, "/");
        const char *next =
            path_clean(arena, path_join(arena, done, arena_copy_bytes(arena, path, length)));
        const char *target = link_at(arena, plan, next);
        path += length;
        if (target)
            path = arena_format(arena, "%s%s", target, path);
        done = !target ? next : *target == '/' ? "/" : done;
    }
    return done;
}

#include "warm/anchors.h"

#include <fcntl.h>
#include <sys/stat.h>

struct anchors anchors_take(struct arena *arena, const struct plan *plan)
{
    struct anchors anchors = {0};
    EACH (mount, &plan->mounts)
        if (mount->kind == MOUNT_BIND && mount->is_folder && !mount->inode)
            PUSH(arena, &anchors,
                 (struct anchor){mount->source, open(mount->source, O_PATH | O_CLOEXEC)});
    return anchors;
}

bool anchors_hold(const struct anchors *anchors)
{
    struct stat held;
    struct stat there;
    EACH (anchor, anchors)
        if (fstat(anchor->fd, &held) < 0 || stat(anchor->path, &there) < 0 ||
            held.st_ino != there.st_ino)
            return false;
    return true;
}

#include "run/warm/held_folders.h"

#include <fcntl.h>
#include <sys/stat.h>

struct held_folders held_folders_take(struct arena *arena, const struct plan *plan)
{
    struct held_folders anchors = {0};
    EACH (mount, &plan->mounts)
        if (mount->kind == MOUNT_BIND && mount->is_folder && !mount->inode)
            PUSH(arena, &anchors,
                 (struct anchor){mount->source, open(mount->source, O_PATH | O_CLOEXEC)});
    return anchors;
}

bool held_folders_hold(const struct held_folders *anchors)
{
    struct stat held;
    struct stat there;
    EACH (anchor, anchors)
        if (fstat(anchor->fd, &held) < 0 || stat(anchor->path, &there) < 0 ||
            held.st_ino != there.st_ino)
            return false;
    return true;
}

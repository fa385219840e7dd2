#include "guest/confine/root_copy.h"

#include "base/mount_table.h"
#include "base/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { READ_ONLY = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };
enum { DETACH_LAZILY = 2, FOLLOW_NO_LINK = 8 };

/* Some containers get their programs from mounts, as those of LXC's own templates do. */
static const char program_folders[] =
    "/bin /etc /gnu/store /lib /lib32 /lib64 /libx32 /nix /sbin /usr";

struct mirror {
    struct new_root *root;
    const struct strings *taken;
    struct strings dropped; /* mount points */
};

static bool mirror_folder(const struct mirror *mirror, const char *folder, struct error *error);

static bool leads_to_any(const char *path, const struct strings *taken)
{
    EACH (each, taken)
        if (path_within(*each, path))
            return true;
    return false;
}

static bool mirror_entry(const struct mirror *mirror, const char *path, struct error *error)
{
    struct new_root *root = mirror->root;
    struct stat status;
    if (strings_contain(mirror->taken, path) || strings_contain(&mirror->dropped, path) ||
        lstat(path, &status) < 0)
        return true;
    if (leads_to_any(path, mirror->taken))
        return !S_ISDIR(status.st_mode) || mirror_folder(mirror, path, error);
    if (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode))
        return new_root_attach(root, new_root_copy_path(AT_FDCWD, path, READ_ONLY, error), path,
                               error);
    char target[PATH_MAX] = {0};
    return readlink(path, target, sizeof target - 1) < 0 ||
           new_root_link(root, path, target, error);
}

static bool mirror_folder(const struct mirror *mirror, const char *folder, struct error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == EACCES || error_errno(error, "cannot read %s in the container", folder);
    bool mirrored = true;
    for (const struct dirent *entry; mirrored && (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            mirrored =
                mirror_entry(mirror, path_join(mirror->root->arena, folder, entry->d_name), error);
    closedir(listing);
    return mirrored;
}

static bool is_mounted(const char *path)
{
    struct statx status;
    return statx(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, 0, &status) == 0 &&
           status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* For those that came along with a folder that was bound whole. */
static bool unmount_dropped(const struct mirror *mirror, struct error *error)
{
    if (fchdir(mirror->root->fd) < 0)
        return error_errno(error, "cannot enter the new root");
    EACH (point, &mirror->dropped)
        if (is_mounted(*point + 1) &&
            syscall(SYS_umount2, *point + 1, DETACH_LAZILY | FOLLOW_NO_LINK) < 0)
            return error_errno(error, "cannot leave out the container's mount at %s", *point);
    return true;
}

bool root_copy_root(struct new_root *root, const struct strings *taken, struct error *error)
{
    struct mirror mirror = {.root = root, .taken = taken};
    struct strings kept = text_split(root->arena, program_folders, " ");
    struct mount_table table;
    if (!mount_table_read(root->arena, &table, error))
        return false;
    EACH (mount, &table)
        if (mount->point[1] && !path_within_any(mount->point, &kept))
            strings_add(root->arena, &mirror.dropped, mount->point);
    return mirror_folder(&mirror, "/", error) && unmount_dropped(&mirror, error);
}

#include "confine/mirror.h"

#include "util/path.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/mount.h>
#include <sys/stat.h>

enum { READ_ONLY = MOUNT_ATTR_RDONLY | MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

static bool mirror_folder(struct new_root *root, const char *folder, const struct strings *taken,
                          struct error *error);

static bool leads_to_any(const char *path, const struct strings *taken)
{
    EACH (each, taken)
        if (path_within(*each, path))
            return true;
    return false;
}

static bool mirror_entry(struct new_root *root, const char *path, const struct strings *taken,
                         struct error *error)
{
    struct stat status;
    if (strings_contain(taken, path) || lstat(path, &status) < 0)
        return true;
    if (leads_to_any(path, taken))
        return !S_ISDIR(status.st_mode) || mirror_folder(root, path, taken, error);
    if (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode))
        return mounts_attach(root, mounts_copy_path(AT_FDCWD, path, READ_ONLY, error), path, error);
    char target[PATH_MAX] = {0};
    return readlink(path, target, sizeof target - 1) < 0 || mounts_link(root, path, target, error);
}

static bool mirror_folder(struct new_root *root, const char *folder, const struct strings *taken,
                          struct error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == EACCES || error_errno(error, "cannot read %s in the container", folder);
    bool mirrored = true;
    for (const struct dirent *entry; mirrored && (entry = readdir(listing));)
        if (!text_equal(entry->d_name, ".") && !text_equal(entry->d_name, ".."))
            mirrored =
                mirror_entry(root, path_join(root->arena, folder, entry->d_name), taken, error);
    closedir(listing);
    return mirrored;
}

bool mirror_root(struct new_root *root, const struct strings *taken, struct error *error)
{
    return mirror_folder(root, "/", taken, error);
}

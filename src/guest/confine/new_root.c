#include "guest/confine/new_root.h"

#include "base/file.h"
#include "base/path.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* <sys/mount.h> clashes with <linux/mount.h> in some versions of the C library. */
enum { DETACH_LAZILY = 2, INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

static bool set_flags(int tree, unsigned flags, unsigned depth)
{
    struct mount_attr attributes = {.attr_set = flags, .propagation = MS_PRIVATE};
    return syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH | depth, &attributes,
                   sizeof attributes) == 0;
}

static int copy_tree(int folder, const char *path, unsigned flags)
{
    AUTO_CLOSE int tree = (int)syscall(SYS_open_tree, folder, path,
                                       OPEN_TREE_CLONE | O_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    return tree >= 0 && set_flags(tree, flags, AT_RECURSIVE) ? fd_take(&tree) : -1;
}

int new_root_copy_path(int folder, const char *path, unsigned flags, struct error *error)
{
    int tree = copy_tree(folder, path, flags);
    if (tree < 0)
        error_errno(error, "cannot mount %s", path);
    return tree;
}

static bool is_as_planned(int fd, const struct mount *mount, struct error *error)
{
    struct stat status;
    if (!mount->inode || (fstat(fd, &status) == 0 && status.st_dev == mount->device &&
                          status.st_ino == mount->inode))
        return true;
    return error_set(error, "%s was replaced while the sandbox started; try again", mount->path);
}

static bool shows_a_host_file(const struct mount *mount)
{
    return mount->kind == MOUNT_BIND && !mount->content && mount->access != ACCESS_HIDDEN;
}

int new_root_copy_source(const struct mount *mount, struct error *error)
{
    AUTO_CLOSE int source = file_open_no_links(AT_FDCWD, mount->source, O_PATH);
    if (source >= 0 && shows_a_host_file(mount) && !is_as_planned(source, mount, error))
        return -1;
    unsigned flags = INERT | (mount->access == ACCESS_READ_WRITE ? 0 : MOUNT_ATTR_RDONLY);
    /* A device takes writes on a read-only mount too, but not a chmod by its owner. */
    if (mount_passes_device(mount))
        flags = MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY;
    int tree = source < 0 ? -1 : copy_tree(source, "", flags);
    if (tree < 0)
        error_errno(error, "cannot mount %s", mount->source);
    return tree;
}

int new_root_create(const char *type, const char *const *options, unsigned flags,
                    struct error *error)
{
    AUTO_CLOSE int context = (int)syscall(SYS_fsopen, type, FSOPEN_CLOEXEC);
    bool configured = context >= 0;
    for (; configured && options && *options; options += 2)
        configured =
            syscall(SYS_fsconfig, context, FSCONFIG_SET_STRING, options[0], options[1], 0) == 0;
    int tree = -1;
    if (configured && syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        tree = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, flags);
    if (tree < 0)
        error_errno(error, "cannot mount a new %s", type);
    return tree;
}

static int create_own(struct new_root *root, const char *mode, struct error *error)
{
    int tree = new_root_create("tmpfs", (const char *[]){"mode", mode, NULL}, INERT, error);
    struct stat status;
    if (tree >= 0 && fstat(tree, &status) == 0)
        PUSH(root->arena, &root->own, status.st_dev);
    return tree;
}

static bool is_own(const struct new_root *root, int folder)
{
    struct stat status;
    if (fstat(folder, &status) == 0)
        EACH (device, &root->own)
            if (*device == status.st_dev)
                return true;
    errno = ENOENT;
    return false;
}

/* Opens `path` in the new root; if it is missing, creates it as a `type`. */
static int open_point(struct new_root *root, const char *path, mode_t type)
{
    int point = file_open_no_links(root->fd, path[1] ? path + 1 : ".", O_PATH);
    if (point >= 0 || errno != ENOENT)
        return point;
    AUTO_CLOSE int parent = open_point(root, path_parent(root->arena, path), S_IFDIR);
    if (parent < 0 || !is_own(root, parent))
        return -1;
    const char *name = path_name(path);
    if ((type == S_IFDIR ? mkdirat(parent, name, 0755) : mknodat(parent, name, type | 0444, 0)) < 0)
        return -1;
    return openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

/* `hidden`, if given, says which file must be at `path`. */
static bool attach(struct new_root *root, int tree, const char *path, const struct mount *hidden,
                   struct error *error)
{
    struct stat status;
    if (tree < 0)
        return false;
    if (!path[1])
        return error_set(error, "cannot mount over /; grant the folders under it instead");
    AUTO_CLOSE int point =
        fstat(tree, &status) < 0
            ? -1
            : open_point(root, path, S_ISDIR(status.st_mode) ? S_IFDIR : S_IFREG);
    if (point >= 0 && hidden && !is_as_planned(point, hidden, error))
        return false;
    return (point >= 0 && syscall(SYS_move_mount, tree, "", point, "",
                                  MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0) ||
           error_errno(error, "cannot mount at %s", path);
}

bool new_root_attach(struct new_root *root, int tree, const char *path, struct error *error)
{
    AUTO_CLOSE int owned = tree;
    return attach(root, owned, path, NULL, error);
}

bool new_root_make_private(struct error *error)
{
    return syscall(SYS_mount, NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 ||
           error_errno(error, "cannot make the sandbox's mounts private");
}

bool new_root_begin(struct arena *arena, struct new_root *root, struct error *error)
{
    *root = (struct new_root){.arena = arena};
    root->fd = create_own(root, "755", error);
    if (root->fd < 0)
        return false;
    PUSH(arena, &root->to_seal, (struct unsealed){root->fd, "/"});
    return syscall(SYS_move_mount, root->fd, "", AT_FDCWD, "/", MOVE_MOUNT_F_EMPTY_PATH) == 0 ||
           error_errno(error, "cannot attach the new root");
}

bool new_root_link(struct new_root *root, const char *path, const char *target, struct error *error)
{
    AUTO_CLOSE int parent = open_point(root, path_parent(root->arena, path), S_IFDIR);
    return (parent >= 0 && is_own(root, parent) &&
            symlinkat(target, parent, path_name(path)) == 0) ||
           error_errno(error, "cannot make the link %s", path);
}

bool new_root_write(struct new_root *root, const char *path, const char *text, struct error *error)
{
    const char *own = arena_format(root->arena, PLAN_OWN_FOLDER "/%s", path_name(path));
    AUTO_CLOSE int point = open_point(root, own, S_IFREG);
    AUTO_CLOSE int file = file_open_no_links(root->fd, own + 1, O_WRONLY);
    if (file < 0 || !file_write_all(file, text, strlen(text)))
        return error_errno(error, "cannot write %s", path);
    fd_close(&file);
    return new_root_attach(root, new_root_copy_path(point, "", INERT | MOUNT_ATTR_RDONLY, error),
                           path, error);
}

/* Seals those that `path` does not lie in, since thousands of covers cannot all stay open. */
static bool seal_all_but(struct new_root *root, const char *path, struct error *error)
{
    while (root->to_seal.count) {
        struct unsealed *last = &root->to_seal.items[root->to_seal.count - 1];
        if (path && path_within(path, last->path))
            break;
        if (!set_flags(last->fd, MOUNT_ATTR_RDONLY, 0))
            return error_errno(error, "cannot make %s read-only", last->path);
        fd_close(&last->fd);
        root->to_seal.count--;
    }
    return true;
}

const char *new_root_pin_path(struct arena *arena, dev_t device, ino_t inode)
{
    return arena_format(arena, PLAN_PINS "/%llx-%llx", (unsigned long long)device,
                        (unsigned long long)inode);
}

/* A folder cannot be moved while it is a mount point anywhere in the namespace. Mounted on itself
 * in place, it would also fail ln and rename across its edge. So that is done under PLAN_PINS,
 * which takes a capability to enter. */
static bool pin_aside(struct new_root *root, int tree, const struct mount *mount,
                      struct error *error)
{
    const char *path = new_root_pin_path(root->arena, mount->device, mount->inode);
    AUTO_CLOSE int pins = open_point(root, PLAN_PINS, S_IFDIR);
    if (pins < 0 || !is_own(root, pins) || fchmodat(pins, ".", 0, 0) < 0)
        return error_errno(error, "cannot create " PLAN_PINS);
    return attach(root, tree, path, NULL, error) &&
           new_root_attach(root, new_root_copy_path(tree, "", INERT | MOUNT_ATTR_RDONLY, error),
                           path, error);
}

bool new_root_apply(struct new_root *root, const struct mount *mount, int tree, struct error *error)
{
    AUTO_CLOSE int owned = tree;
    if (!seal_all_but(root, mount->path, error))
        return false;
    if (mount->is_pin && mount->inode)
        return pin_aside(root, owned, mount, error);
    if (mount->kind == MOUNT_LINK)
        return new_root_link(root, mount->path, mount->source, error);
    if (mount->kind != MOUNT_BIND)
        owned = create_own(root, mount->kind == MOUNT_SCRATCH ? "1777" : "755", error);
    if (!attach(root, owned, mount->path, shows_a_host_file(mount) ? NULL : mount, error))
        return false;
    if (mount->kind == MOUNT_COVER)
        PUSH(root->arena, &root->to_seal, (struct unsealed){fd_take(&owned), mount->path});
    return true;
}

bool new_root_enter(struct new_root *root, struct error *error)
{
    if (fchdir(root->fd) < 0)
        return error_errno(error, "cannot enter the new root");
    if (!seal_all_but(root, NULL, error))
        return false;
    /* With both arguments the same, the old root lands on top of the new one, whence it is taken.
     */
    return (syscall(SYS_pivot_root, ".", ".") == 0 &&
            syscall(SYS_umount2, ".", DETACH_LAZILY) == 0 && chdir("/") == 0) ||
           error_errno(error, "cannot leave the old root");
}

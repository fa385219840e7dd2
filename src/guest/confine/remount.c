#include "guest/confine/remount.h"

#include "base/file.h"
#include "guest/confine/new_root.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/nsfs.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { INERT = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV };

struct namespaces {
    int sandbox;
    int host; /* a copy of the host's, in which we may mount */
};

static bool enter(int mounts, struct error *error)
{
    return setns(mounts, CLONE_NEWNS) == 0 || error_errno(error, "cannot change namespaces");
}

static int copy_stand_in(const struct namespaces *namespaces, const struct guarded_file *file,
                         struct error *error)
{
    struct mount mount = *file->mount;
    mount.source = file->source ? file->source : mount.source;
    AUTO_CLOSE int tree = enter(namespaces->host, error) ? new_root_copy_source(&mount, error) : -1;
    return tree >= 0 && enter(namespaces->sandbox, error) ? fd_take(&tree) : -1;
}

static int copy_link(const struct namespaces *namespaces, const char *link, struct error *error)
{
    if (!enter(namespaces->host, error))
        return -1;
    AUTO_CLOSE int source = file_open_no_links(AT_FDCWD, link, O_PATH | O_NOFOLLOW);
    AUTO_CLOSE int tree = new_root_copy_path(source, "", INERT | MOUNT_ATTR_RDONLY, error);
    return tree >= 0 && enter(namespaces->sandbox, error) ? fd_take(&tree) : -1;
}

/* A copy of `point` itself is taken inside, so that it has the guards under it, and no command can
 * swap another folder in. */
static int make_guard(const struct namespaces *namespaces, const struct guarded_file *file,
                      int point, mode_t mode, struct error *error)
{
    const struct mount *mount = file->mount;
    unsigned flags = INERT | (mount->access == ACCESS_READ_WRITE ? 0 : MOUNT_ATTR_RDONLY);
    if (mount->link && S_ISREG(mode))
        return copy_link(namespaces, mount->link, error);
    if (mount->access == ACCESS_HIDDEN && S_ISDIR(mode))
        return new_root_create("tmpfs", (const char *[]){"mode", "755", NULL}, flags, error);
    /* A folder that was rebuilt for a mount point's sake is now shown as it is. */
    if (mount->kind == MOUNT_COVER && mount->access == ACCESS_READ_ONLY && S_ISDIR(mode))
        return new_root_copy_path(point, "", flags, error);
    if (mount->kind != MOUNT_BIND || (file->shows_itself && S_ISLNK(mode))) {
        error_set(error, "%s is another kind of file now", mount->path);
        return -1;
    }
    return file->shows_itself ? new_root_copy_path(point, "", flags, error)
                              : copy_stand_in(namespaces, file, error);
}

static bool ensure_guard(const struct namespaces *namespaces, const struct guarded *guarded,
                         const struct guarded_file *file, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *path = guarded_inside(&scratch, guarded, file);
    AUTO_CLOSE int point = file_open_no_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
    struct statx status;
    if (point < 0 ||
        statx(point, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_TYPE | STATX_INO, &status) < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ||
               error_errno(error, "cannot open %s", path);
    struct stat pin;
    bool has_guard = status.stx_attributes & STATX_ATTR_MOUNT_ROOT ||
                     (file->mount->is_pin &&
                      stat(new_root_pin_path(&scratch, file->device, file->inode), &pin) == 0);
    bool lacks_link = file->mount->link && S_ISREG(status.stx_mode);
    /* If it has been replaced once more, here or below, the next look finds that. */
    if (has_guard ? !lacks_link && !file->is_due : status.stx_ino != file->inode)
        return true;
    AUTO_CLOSE int tree = make_guard(namespaces, file, point, status.stx_mode, error);
    return tree >= 0 && (syscall(SYS_move_mount, tree, "", point, "",
                                 MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0 ||
                         errno == ENOENT || error_errno(error, "cannot mount at %s", path));
}

/* There is no way back out of a user namespace, so this runs in a process of its own. */
static bool remount_all(const struct guarded *guarded, int mounts_fd, struct error *error)
{
    int users = ioctl(mounts_fd, NS_GET_USERNS);
    /* EINVAL: it is ours already. */
    if (users < 0 || (setns(users, CLONE_NEWUSER) < 0 && errno != EINVAL) ||
        unshare(CLONE_NEWNS) < 0)
        return error_errno(error, "cannot enter the sandbox");
    struct namespaces namespaces = {mounts_fd, open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)};
    if (!enter(mounts_fd, error))
        return false;
    EACH (file, &guarded->files)
        if (file->fd >= 0 && !ensure_guard(&namespaces, guarded, file, error))
            return false;
    return true;
}

bool remount_guards(const struct guarded *guarded, int mounts_fd, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot create a pipe");
    AUTO_CLOSE int said = ends[0];
    pid_t child = fork();
    if (child == 0) {
        bool done = remount_all(guarded, mounts_fd, error);
        file_write_all(ends[1], error->text, done ? 0 : strlen(error->text));
        _exit(!done);
    }
    close(ends[1]);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
        return error_errno(error, "cannot start a process");
    AUTO_BUFFER struct buffer text = {0};
    file_read_fd(said, sizeof error->text, &text);
    return status == 0 || error_set(error, "%s", text.length ? text.bytes : "it was killed");
}

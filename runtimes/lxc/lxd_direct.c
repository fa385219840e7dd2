#include "runtimes/lxc/lxd_direct.h"

#include "base/file.h"
#include "base/process.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

enum { DETACH_LAZILY = 2, FOLLOW_NO_LINK = 8, HELPER_MS = 30 * 1000 };

static int open_namespace(const struct lxd_client *client, const char *kind)
{
    AUTO_ARENA struct arena arena = {0};
    int init = (int)json_number(json_get(json_get(client->instance, "state"), "pid"), 0);
    return open(arena_format(&arena, "/proc/%d/ns/%s", init, kind), O_RDONLY | O_CLOEXEC);
}

/* Not its user namespace, whose root could then take over a process that has our descriptors. Files
 * are reached with that root's ids, since the mounts in there know no other. */
static bool join_mounts(const struct lxd_client *client)
{
    AUTO_CLOSE int mounts = open_namespace(client, "mnt");
    if (mounts < 0 || prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) < 0 ||
        setns(mounts, CLONE_NEWNS) < 0)
        return false;
    setfsgid((gid_t)lxd_client_host_id(client, false, 0));
    setfsuid((uid_t)lxd_client_host_id(client, true, 0));
    return true;
}

static int copy_shifted(const struct json *device, int users)
{
    bool is_read_only = text_equal(json_get_text(device, "readonly"), "true");
    struct mount_attr attributes = {.attr_set =
                                        MOUNT_ATTR_IDMAP | (is_read_only ? MOUNT_ATTR_RDONLY : 0),
                                    .propagation = MS_PRIVATE,
                                    .userns_fd = (unsigned)users};
    AUTO_CLOSE int source = file_open_no_links(AT_FDCWD, json_get_text(device, "source"), O_PATH);
    AUTO_CLOSE int tree =
        source < 0 ? -1 : (int)syscall(SYS_open_tree, source, "", OPEN_TREE_CLONE | AT_EMPTY_PATH);
    return tree >= 0 && syscall(SYS_mount_setattr, tree, "", AT_EMPTY_PATH, &attributes,
                                sizeof attributes) == 0
               ? fd_take(&tree)
               : -1;
}

static bool mount_all(const struct lxd_client *client, const struct json *devices)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int users = open_namespace(client, "user");
    VECTOR(int) trees = {0};
    JSON_EACH (device, devices) {
        int tree = users < 0 ? -1 : copy_shifted(device, users);
        if (tree < 0)
            return false;
        PUSH(&arena, &trees, tree);
    }
    if (!join_mounts(client) || mkdir(json_get_text(json_first(devices), "path"), 0) < 0)
        return false;
    const struct json *device = json_first(devices);
    EACH (tree, &trees) {
        if (syscall(SYS_move_mount, *tree, "", AT_FDCWD, json_get_text(device, "path"),
                    MOVE_MOUNT_F_EMPTY_PATH) < 0)
            return false;
        device = device->next;
    }
    return true;
}

static bool unmount_all(const struct lxd_client *client, const char *path)
{
    if (!join_mounts(client))
        return false;
    syscall(SYS_umount2, path, DETACH_LAZILY | FOLLOW_NO_LINK);
    return rmdir(path) == 0 || errno == ENOENT;
}

/* A helper does the work, since there is no way back from the container's namespaces. Its status
 * is the cause of its failure. */
static bool await_helper(pid_t helper, const char *deed, struct error *error)
{
    int status = helper < 0 ? errno : process_wait(helper, HELPER_MS);
    if (status)
        error_write(error, status < 0 ? ETIMEDOUT : status, "cannot %s", deed);
    return !status;
}

bool lxd_direct_mount(const struct lxd_client *client, const struct json *devices,
                      struct error *error)
{
    pid_t helper = fork();
    if (helper == 0)
        _exit(mount_all(client, devices) ? 0 : errno);
    return await_helper(helper, "make an idmapped mount", error);
}

bool lxd_direct_unmount(const struct lxd_client *client, const char *path, struct error *error)
{
    pid_t helper = fork();
    if (helper == 0)
        _exit(unmount_all(client, path) ? 0 : errno);
    return await_helper(helper, "unmount", error);
}

/* The folders that the kernel fills: /proc, /dev and /sys. */
#include "guest/confine/new_root.h"

#include <fcntl.h>
#include <linux/mount.h>

enum {
    NO_PROGRAMS = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC,
    /* A device still takes writes on a read-only mount, but not a chmod by its owner. */
    DEVICE = NO_PROGRAMS | MOUNT_ATTR_RDONLY,
    SEALED = DEVICE | MOUNT_ATTR_NODEV,
};

static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty"};

static const char *const device_links[][2] = {
    {"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
    {"/dev/ptmx", "pts/ptmx"},
};

const struct proc_cover new_root_proc_covers[] = {
    {"/proc/keys", true, true},
    {"/proc/sys", false, false},
    {"/proc/irq", false, false},
    {"/proc/bus", false, false},
    {"/proc/fs", false, false},
    {"/proc/acpi", false, false},
    {"/proc/scsi", false, false},
    {"/proc/driver", false, false},
    {"/proc/asound", false, false},
    {"/proc/dynamic_debug", false, false},
    {"/proc/sysrq-trigger", true, false},
    {"/proc/kcore", true, false},
    {"/proc/kmsg", true, false},
    {"/proc/kpagecount", true, false},
    {"/proc/kpageflags", true, false},
    {"/proc/timer_list", true, false},
    {"/proc/sched_debug", true, false},
    {"/proc/latency_stats", true, false},
    {"/proc/slabinfo", true, false},
    {"/proc/vmallocinfo", true, false},
    {0},
};

static bool add_proc(struct new_root *root, struct error *error)
{
    if (!new_root_attach(root, new_root_create("proc", NULL, NO_PROGRAMS | MOUNT_ATTR_NODEV, error),
                         "/proc", error))
        return error_hint(error, "inside a container, run it with /proc unmasked (--security-opt "
                                 "systempaths=unconfined), or use --backend docker");
    bool is_root = geteuid() == 0;
    for (const struct proc_cover *cover = new_root_proc_covers; cover->path; cover++) {
        const char *inside = cover->path + 1;
        if (!(is_root || cover->for_everyone) || faccessat(root->fd, inside, F_OK, 0) < 0)
            continue;
        int tree = cover->blank ? new_root_copy_path(AT_FDCWD, "/dev/null", DEVICE, error)
                                : new_root_copy_path(root->fd, inside, SEALED, error);
        if (!new_root_attach(root, tree, cover->path, error))
            return false;
    }
    return true;
}

static bool add_dev(struct new_root *root, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (!new_root_attach(root, new_root_copy_path(AT_FDCWD, devices[i], DEVICE, error),
                             devices[i], error))
            return false;
    for (size_t i = 0; i < COUNT_OF(device_links); i++)
        if (!new_root_link(root, device_links[i][0], device_links[i][1], error))
            return false;
    static const char *const options[] = {"ptmxmode", "0666", "mode", "0600", NULL};
    return new_root_attach(root, new_root_create("devpts", options, NO_PROGRAMS, error), "/dev/pts",
                           error);
}

static bool add_processors(struct new_root *root, struct error *error)
{
    const char *path = NEW_ROOT_PROCESSORS;
    return access(path, F_OK) < 0 ||
           new_root_attach(root, new_root_copy_path(AT_FDCWD, path, SEALED, error), path, error);
}

bool new_root_add_kernel_folders(struct new_root *root, struct error *error)
{
    return add_proc(root, error) && add_dev(root, error) && add_processors(root, error);
}

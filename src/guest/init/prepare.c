#include "guest/init/prepare.h"

#include "base/file.h"
#include "base/path.h"
#include "guest/confine/engine_check.h"
#include "guest/confine/harden.h"
#include "guest/confine/interfaces.h"
#include "guest/confine/landlock.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/klog.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/vfs.h>

#define GVISOR_BUILT "Sun Jan 10 15:06:54 PST 2016"

/* Any id but the command's will do. Under gVisor nothing else keeps it from init's descriptors. */
enum { INIT_UID = 65533, READ_WHOLE_LOG = 3 };
enum { STOCK_SIZE = 12 };

static const cap_value_t needed[] = {CAP_SETUID, CAP_SETGID, CAP_KILL, CAP_CHOWN};
static bool is_gvisor;
static uid_t command_uid;
static struct {
    int pipes[STOCK_SIZE][2];
    size_t count;
} stock;

bool prepare_found_gvisor(void)
{
    return is_gvisor;
}

static bool check_kernel(const struct setup *setup, struct error *error)
{
    if (!setup->expects_gvisor)
        return true;
    /* With --oci-seccomp the engine's filter closes the log, which leaves the made-up version. */
    char log[4096] = {0};
    struct utsname kernel = {0};
    klogctl(READ_WHOLE_LOG, log, sizeof log - 1);
    uname(&kernel);
    is_gvisor = strstr(log, "Starting gVisor") || strstr(kernel.version, GVISOR_BUILT);
    return is_gvisor || error_set(error, "the runtime named runsc is not gVisor; mend its "
                                         "\"path\" in Docker's daemon.json");
}

static bool is_as_planned(const struct setup_check *check, struct error *error)
{
    struct stat status;
    if (stat(check->path, &status) < 0)
        return error_errno(error, "cannot check the mount of %s", check->path);
    return status.st_ino == check->inode ||
           error_set(error, "%s was replaced while the sandbox started; try again", check->path);
}

/* Without opening it, which some devices take for an order. */
static bool can_open(const char *device, struct error *error)
{
    if (faccessat(AT_FDCWD, device, R_OK, AT_EACCESS) == 0)
        return true;
    error_errno(error, "this container cannot pass the device %s", device);
    return error_hint(error, "a rootless one lacks your groups, and LXC's may forbid devices; use "
                             "--backend native");
}

/* An engine takes paths as text, so another sandbox could have swapped a link in. The look is
 * taken with the command's ids, since its folders may be closed to all others. */
static bool check_mounts(const struct setup *setup, struct error *error)
{
    bool switches = setup->switches_ids && setup->checks.count;
    if (switches) {
        (void)!setgroups(setup->groups.count, setup->groups.items);
        setfsgid(setup->gid);
        setfsuid(setup->uid);
    }
    bool holds = !setup->mount_points.count || engine_check(setup, is_gvisor, error);
    EACH (check, &setup->checks)
        holds = holds && is_as_planned(check, error);
    EACH (device, &setup->devices)
        holds = holds && (!switches || can_open(*device, error));
    if (switches) {
        setfsuid(geteuid());
        setfsgid(getegid());
    }
    return holds;
}

/* Older versions of runc give a tmpfs the mode of the image's folder under it. */
static bool open_up_scratch(const struct setup *setup, struct error *error)
{
    EACH (path, &setup->scratch) {
        AUTO_CLOSE int folder = file_open_no_links(AT_FDCWD, *path, O_RDONLY | O_DIRECTORY);
        struct statfs system;
        if (folder >= 0 && fstatfs(folder, &system) == 0 && system.f_type == TMPFS_MAGIC &&
            fchmod(folder, 01777) < 0)
            return error_errno(error, "cannot make %s writable", *path);
    }
    return true;
}

static bool make_links(const struct strings *links, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i + 1 < links->count; i += 2) {
        if (!file_make_folders(path_parent(&arena, links->items[i]), 0755, error))
            return false;
        if (symlink(links->items[i + 1], links->items[i]) < 0)
            return error_errno(error, "cannot make the link %s", links->items[i]);
    }
    return true;
}

static bool settle_rights(const struct setup *setup, struct error *error)
{
    if (!harden_bounding_set(error))
        return false;
    if (!setup->switches_ids) {
        if (getuid() != setup->uid || geteuid() != setup->uid)
            return error_set(error, "the sandbox runs as user %u, not %u", geteuid(), setup->uid);
        return harden_capabilities(NULL, 0, error);
    }
    /* gVisor lets whoever owns a descriptor's file open it through /proc, the channel included. */
    for (int fd = 0; is_gvisor && setup->uid == 0 && fd <= STDERR_FILENO; fd++)
        if (fchown(fd, INIT_UID, INIT_UID) < 0)
            return error_errno(error, "cannot keep init's channel from a command that is root");
    if (setup->uid == 0 &&
        (prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0) < 0 || setresuid(INIT_UID, INIT_UID, INIT_UID) < 0))
        return error_errno(error, "init cannot take an id of its own");
    return harden_capabilities(needed, (int)COUNT_OF(needed), error);
}

void prepare_refuse_tracing_again(void)
{
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        _exit(STATUS_FAILED);
}

/* gVisor cannot give a pipe away, so they are made under the command's id: several at once, since
 * the change takes a millisecond there. Init's real and saved ids stay its own, which keeps
 * commands from tracing or signalling it meanwhile. */
static void restock(void)
{
    struct error error;
    uid_t own = geteuid();
    if (seteuid(command_uid) == 0)
        while (stock.count < STOCK_SIZE && pipe2(stock.pipes[stock.count], O_CLOEXEC) == 0)
            stock.count++;
    if (seteuid(own) < 0 || !harden_capabilities(needed, (int)COUNT_OF(needed), &error))
        _exit(STATUS_FAILED);
    prepare_refuse_tracing_again();
}

bool prepare_make_pipe(int ends[2])
{
    if (!is_gvisor)
        return pipe2(ends, O_CLOEXEC) == 0;
    if (!stock.count)
        restock();
    if (!stock.count)
        return false;
    memcpy(ends, stock.pipes[--stock.count], sizeof stock.pipes[0]);
    return true;
}

bool prepare_init(const struct setup *setup, struct error *error)
{
    command_uid = setup->uid;
    interfaces_add_local(&setup->addresses);
    if (!check_kernel(setup, error) || !check_mounts(setup, error) ||
        !open_up_scratch(setup, error) || !make_links(&setup->links, error) ||
        (setup->links_down && !interfaces_lower_others(error)) || !harden_keyring(error) ||
        (setup->writable.count && !landlock_restrict(&setup->writable, error)) ||
        !settle_rights(setup, error))
        return false;
    /* After the change of ids, which resets it. It keeps commands from tracing init. */
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno(error, "cannot protect init from tracing");
    return harden_system_calls(error);
}

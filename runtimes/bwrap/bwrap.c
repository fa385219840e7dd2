/* The plan as arguments of the system's bubblewrap, for hosts that allow only it. */
#include "base/mount_table.h"
#include "base/path.h"
#include "guest/confine/new_root.h"
#include "guest/init/init.h"
#include "runtimes/bwrap/bwrap_sockets.h"
#include "runtimes/child/child.h"

#include <sched.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

static void bwrap_probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    const char *program = process_find(arena, "bwrap", &settings->writable);
    probe->state = program ? PROBE_PRESENT : PROBE_ABSENT;
    probe->detail = program ? program : "bwrap is not installed; install the package bubblewrap";
    probe->found = (void *)program;
    probe->enforces = child_enforces(arena, settings, true);
}

static void add_namespaces(struct arena *arena, struct strings *words,
                           const struct settings *settings)
{
    /* A set-uid bubblewrap needs no user namespace, but a limit on processes counts in one. */
    STRINGS_ADD(arena, words, settings->limits.pids ? "--unshare-user" : "--unshare-user-try",
                "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
                "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL");
    if (settings->network.mode != NETWORK_FULL)
        STRINGS_ADD(arena, words, "--unshare-net");
}

static void add_kernel_folders(struct arena *arena, struct strings *words)
{
    STRINGS_ADD(arena, words, "--proc", "/proc", "--dev", "/dev", "--ro-bind-try",
                NEW_ROOT_PROCESSORS, NEW_ROOT_PROCESSORS);
    for (const struct proc_cover *cover = new_root_proc_covers; cover->path; cover++)
        if ((cover->for_everyone || geteuid() == 0) && access(cover->path, F_OK) == 0)
            STRINGS_ADD(arena, words, cover->blank ? "--dev-bind" : "--ro-bind",
                        cover->blank ? "/dev/null" : cover->path, cover->path);
}

static void add_mounts(struct arena *arena, struct strings *words, const struct plan *plan)
{
    EACH (each, &plan->mounts) {
        if (mount_passes_device(each))
            STRINGS_ADD(arena, words, "--dev-bind", each->source, each->path);
        else if (each->kind == MOUNT_BIND)
            STRINGS_ADD(arena, words, each->access == ACCESS_READ_WRITE ? "--bind" : "--ro-bind",
                        each->source, each->path);
        else if (each->kind == MOUNT_LINK)
            STRINGS_ADD(arena, words, "--symlink", each->source, each->path);
        else
            STRINGS_ADD(arena, words, "--perms", each->kind == MOUNT_SCRATCH ? "1777" : "0755",
                        "--tmpfs", each->path);
    }
    /* Last, since mount points are made in them. */
    EACH (each, &plan->mounts)
        if (each->kind == MOUNT_COVER)
            STRINGS_ADD(arena, words, "--remount-ro", each->path);
    STRINGS_ADD(arena, words, "--remount-ro", "/dev", "--remount-ro", "/");
}

/* Root owns the host's device files, and could chmod them through bubblewrap's writable binds.
 * Those keep the flags of the mount that they come from. */
static bool seal_devices(void)
{
    AUTO_ARENA struct arena arena = {0};
    struct mount_table table;
    struct error error;
    if (unshare(CLONE_NEWNS) < 0 || mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0 ||
        !mount_table_read(&arena, &table, &error))
        return false;
    EACH (each, &table) {
        struct statvfs now;
        if (!path_within(each->point, "/dev") || statvfs(each->point, &now) < 0 ||
            now.f_flag & ST_NODEV || path_within(each->point, "/dev/shm") ||
            path_within(each->point, "/dev/pts"))
            continue;
        unsigned long kept = now.f_flag & ST_NOEXEC ? MS_NOEXEC : 0;
        /* EINVAL is for one that a later mount hides. */
        if (mount(NULL, each->point, NULL, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | kept,
                  NULL) < 0 &&
            errno != EINVAL)
            return false;
    }
    return true;
}

static bool bwrap_start(const struct probe *probe, struct instance *instance, struct error *error)
{
    struct arena *arena = instance->arena;
    const char *init = runtime_init_path(arena, error);
    if (!init)
        return false;
    struct strings words = {0};
    STRINGS_ADD(arena, &words, probe->found);
    add_namespaces(arena, &words, instance->plan->settings);
    add_kernel_folders(arena, &words);
    STRINGS_ADD(arena, &words, "--ro-bind", init, PLAN_INIT);
    add_mounts(arena, &words, instance->plan);
    STRINGS_ADD(arena, &words, "--chdir", "/", PLAN_INIT, INIT_DIRECT_OPTION);
    struct process_options options = {.arguments = words.items,
                                      .environment = (const char *const[]){NULL},
                                      .dies_with_us = true,
                                      .prepare = geteuid() == 0 ? seal_devices : NULL};
    if (!child_start_program(instance, &options, error) || !child_finish(instance, error))
        return false;
    if (instance->setup.sees_attempts)
        bwrap_sockets_open(instance, child_init_id(instance));
    return true;
}

const struct runtime runtime_bwrap = {
    .name = "bwrap",
    .root = ROOT_HOST,
    .mounts_from_outside = true,
    .automatic = true,
    .probe = bwrap_probe,
    .start = bwrap_start,
    .stop = child_stop,
    .limits_hit = child_limits_hit,
};

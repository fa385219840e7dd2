#include "runtimes/native/inside.h"

#include "confine/interfaces.h"
#include "confine/landlock.h"
#include "confine/mounts.h"
#include "init/init.h"
#include "util/file.h"
#include "util/process.h"
#include "util/say.h"

#include <signal.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static bool map_ids(struct arena *arena, const struct plan_user *user, struct error *error)
{
    /* Without "deny", a process could shed a group that forbids it something. */
    return (file_write_text("/proc/self/setgroups", "deny") &&
            file_write_text("/proc/self/gid_map",
                            arena_format(arena, "%u %u 1", user->gid, user->gid)) &&
            file_write_text("/proc/self/uid_map",
                            arena_format(arena, "%u %u 1", user->uid, user->uid))) ||
           error_errno(error, "cannot map the user's ids");
}

static bool make_private(struct error *error)
{
    return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 ||
           error_errno(error, "cannot make the sandbox's mounts private");
}

/* These are the first steps that fail where a user namespace is given, but no rights in it. */
static bool explain_restriction(struct arena *arena, struct error *error)
{
    const char *setting =
        file_read(arena, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 16, NULL);
    if (setting && *setting == '1')
        return error_hint(error, "AppArmor restricts user namespaces here: install qodersbx's "
                                 "AppArmor profile (see qodersbx(1)), or Docker or Podman");
    return error_hint(error, "user namespaces are restricted here; install Docker or Podman");
}

static bool build_root(struct arena *arena, const struct plan *plan, struct error *error)
{
    const struct mount *mounts = plan->mounts.items;
    int *trees = arena_alloc(arena, plan->mounts.count * sizeof *trees);
    for (size_t i = 0; i < plan->mounts.count; i++) {
        trees[i] = -1;
        if (mounts[i].kind == MOUNT_BIND && (trees[i] = mounts_copy_source(&mounts[i], error)) < 0)
            return false;
    }
    struct new_root root;
    if (!mounts_begin(arena, &root, error) || !mounts_add_kernel_folders(&root, error))
        return false;
    for (size_t i = 0; i < plan->mounts.count; i++)
        if (!mounts_apply(&root, &mounts[i], trees[i], error))
            return false;
    return mounts_enter(&root, error);
}

static bool set_up_network(const struct network_settings *network, struct error *error)
{
    if (network->mode == NETWORK_FULL)
        return true;
    bool relays_ports =
        network->mode == NETWORK_LOCALHOST || network->host_ports.count || network->published.count;
    if (relays_ports && !file_write_text("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0"))
        return error_errno(error, "cannot open the sandbox's low ports");
    return interfaces_raise_loopback(error);
}

static bool raise_second_wall(struct arena *arena, const struct plan *plan, struct error *error)
{
    struct strings writable = {0};
    strings_add(arena, &writable, "/dev");
    strings_add(arena, &writable, "/proc");
    EACH (each, &plan->mounts)
        if (each->access == ACCESS_READ_WRITE && each->kind != MOUNT_LINK)
            strings_add(arena, &writable, each->path);
    return landlock_restrict(&writable, error);
}

static bool confine(const struct instance *instance, struct error *error)
{
    const struct plan *plan = instance->plan;
    struct arena *arena = instance->arena;
    /* Ids first: until they are mapped, nothing can be created. Private next: no mount may leak. */
    if (!map_ids(arena, &plan->user, error) || !make_private(error))
        return explain_restriction(arena, error);
    /* Landlock comes after the mounts, which it forbids. Init goes on with the keyring, the
     * capabilities and seccomp, as on every backend. */
    return set_up_network(&plan->settings->network, error) && build_root(arena, plan, error) &&
           raise_second_wall(arena, plan, error);
}

void inside_become_init(const struct instance *instance, int link)
{
    struct error error;
    /* The closed channel would end us too, but not while a step hangs. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0 ||
        !process_keep_descriptors((int[]){link, link}, 2))
        _exit(STATUS_FAILED);
    say_redirect(NULL);
    umask(0);
    if (!confine(instance, &error))
        init_fail(&error);
    /* This is the launcher's memory, with the variables that were removed. */
    process_wipe_environment();
    process_set_title("qodersbx-init");
    init_serve(true);
}

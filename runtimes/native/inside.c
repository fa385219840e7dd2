#include "runtimes/native/inside.h"

#include "confine/interfaces.h"
#include "confine/mounts.h"
#include "init/init.h"
#include "util/file.h"
#include "util/process.h"
#include "util/say.h"

#include <signal.h>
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
    return interfaces_prepare_own(relays_ports, error);
}

static bool confine(const struct instance *instance, struct error *error)
{
    const struct plan *plan = instance->plan;
    struct arena *arena = instance->arena;
    /* Ids first: until they are mapped, nothing can be created. Private next: no mount may leak. */
    if (!map_ids(arena, &plan->user, error) || !mounts_make_private(error))
        return explain_restriction(arena, error);
    /* Init goes on with the keyring, Landlock, the capabilities and seccomp, as on other backends.
     */
    return set_up_network(&plan->settings->network, error) && build_root(arena, plan, error);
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

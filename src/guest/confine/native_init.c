#include "guest/confine/native_init.h"

#include "base/event.h"
#include "base/file.h"
#include "base/process.h"
#include "guest/confine/harden.h"
#include "guest/confine/interfaces.h"
#include "guest/confine/new_root.h"
#include "guest/confine/root_plan.h"
#include "guest/init/init.h"

#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

static bool map_ids(struct arena *arena, uid_t uid, gid_t gid, struct error *error)
{
    /* Without "deny", a process could shed a group that forbids it something. */
    return (file_write_text("/proc/self/setgroups", "deny") &&
            file_write_text("/proc/self/gid_map", arena_format(arena, "%u %u 1", gid, gid)) &&
            file_write_text("/proc/self/uid_map", arena_format(arena, "%u %u 1", uid, uid))) ||
           error_errno(error, "cannot map the user's ids");
}

static bool leave_host_namespaces(struct error *error)
{
    return unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP) == 0 ||
           error_errno(error, "cannot create the sandbox's namespaces");
}

/* For the first steps, which fail where a user namespace is given, but no rights in it. */
static bool explain_restriction(struct arena *arena, struct error *error)
{
    const char *setting =
        file_read(arena, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 16, NULL);
    if (setting && *setting == '1')
        return error_hint(error,
                          "AppArmor restricts user namespaces here: install qodersbx's "
                          "AppArmor profile (see qodersbx-backends(7)), or Docker or Podman");
    return error_hint(error, "user namespaces are restricted here; install Docker or Podman");
}

static bool receive_whole(struct arena *arena, size_t length, struct wire *bytes)
{
    unsigned char *room = arena_alloc(arena, length);
    *bytes = (struct wire){.next = room, .left = length};
    return recv(STDIN_FILENO, room, length, MSG_WAITALL) == (ssize_t)length;
}

/* Waits for the launcher to finish the plan. */
static bool add_planned_mounts(struct new_root *root, struct error *error)
{
    struct wire bytes;
    struct root_plan plan;
    if (!receive_whole(root->arena, sizeof(uint32_t), &bytes) ||
        !receive_whole(root->arena, wire_get_u32(&bytes), &bytes) ||
        !root_plan_read(root->arena, &bytes, &plan))
        return error_set(error, "the plan did not reach the sandbox");
    return root_plan_mount_all(&plan, root, error);
}

struct builder {
    struct arena arena;
    struct new_root root;
    bool succeeded;
    struct error error;
};

static void *finish_root(void *context)
{
    struct builder *builder = context;
    builder->succeeded = add_planned_mounts(&builder->root, &builder->error) &&
                         new_root_enter(&builder->root, &builder->error);
    arena_free(&builder->arena);
    return NULL;
}

static bool leave_host_network(bool opens_low_ports, struct error *error)
{
    return (unshare(CLONE_NEWNET) == 0 ||
            error_errno(error, "cannot create a network namespace")) &&
           interfaces_prepare_own(opens_low_ports, error);
}

/* A second thread adds the planned mounts, on the launcher's processor, while this one makes the
 * network and loads the filter. That saves 4% of a run. The filter does not bind that thread, so it
 * is joined here, before init reads a message or starts a command. */
static bool confine(const struct native_init *known, struct error *error)
{
    static struct builder builder; /* its thread may outlast a failure here */
    const struct network_settings *network = known->network;
    bool is_offline = network->mode != NETWORK_FULL;
    bool relays_ports = known->may_get_ports || !network_mode_is_off(network->mode) ||
                        network->host_ports.count || network->published.count;
    AUTO_ARENA struct arena arena = {0};
    pthread_t thread;
    /* Until the ids are mapped, nothing can be created. Private before the first mount. */
    if (!map_ids(&arena, known->uid, known->gid, error) || !leave_host_namespaces(error) ||
        !new_root_make_private(error))
        return explain_restriction(&arena, error);
    /* Opening the low ports needs the host's /proc, which the builder takes away. */
    if (is_offline && relays_ports && !leave_host_network(true, error))
        return false;
    /* These need no plan, which the launcher is still working out. */
    if (!new_root_begin(&builder.arena, &builder.root, error) ||
        !new_root_add_kernel_folders(&builder.root, error))
        return false;
    if ((errno = pthread_create(&thread, NULL, finish_root, &builder)))
        return error_errno(error, "cannot start a thread");
    pthread_setaffinity_np(thread, sizeof known->processor, &known->processor);
    /* The filter forbids a new keyring. Init goes on with Landlock and the capabilities. */
    if ((is_offline && !relays_ports && !leave_host_network(false, error)) ||
        !harden_keyring(error) || !harden_bounding_set(error) || !harden_system_calls(error))
        return false;
    pthread_join(thread, NULL);
    return builder.succeeded || error_set(error, "%s", builder.error.text);
}

void native_init_run(const struct native_init *known, int link)
{
    struct error error;
    /* The closed channel would end us too, but not while a step hangs. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0 ||
        !process_keep_descriptors((int[]){link, link}, 2))
        _exit(STATUS_FAILED);
    event_listen(NULL, NULL);
    umask(0);
    if (!confine(known, &error))
        init_fail(&error);
    /* This is the launcher's memory, with the variables that were removed. */
    process_wipe_environment();
    process_set_title("qodersbx-init");
    init_serve(true);
}

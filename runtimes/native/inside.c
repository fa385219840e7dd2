#include "runtimes/native/inside.h"

#include "confine/entry.h"
#include "confine/interfaces.h"
#include "confine/mounts.h"
#include "init/init.h"
#include "util/file.h"
#include "util/process.h"
#include "util/say.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* A network namespace takes as long as all the mounts, so a thread makes it meanwhile. */
struct network_maker {
    pthread_t thread;
    bool opens_low_ports;
    int made;
    struct error error;
};

static void *make_network(void *context)
{
    struct network_maker *maker = context;
    if (unshare(CLONE_NEWNET) < 0)
        error_errno(&maker->error, "cannot create a network namespace");
    else if (interfaces_prepare_own(maker->opens_low_ports, &maker->error) &&
             (maker->made = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC)) < 0)
        error_errno(&maker->error, "cannot open the network namespace");
    return NULL;
}

static bool order_network(const struct network_settings *network, struct network_maker *maker,
                          struct error *error)
{
    maker->made = -1;
    maker->opens_low_ports =
        network->mode == NETWORK_LOCALHOST || network->host_ports.count || network->published.count;
    errno = pthread_create(&maker->thread, NULL, make_network, maker);
    return !errno || error_errno(error, "cannot start a thread");
}

static bool enter_network(struct network_maker *maker, struct error *error)
{
    pthread_join(maker->thread, NULL);
    AUTO_CLOSE int made = maker->made;
    if (made < 0)
        return error_set(error, "%s", maker->error.text);
    return setns(made, CLONE_NEWNET) == 0 ||
           error_errno(error, "cannot enter the network namespace");
}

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
        return error_hint(error, "AppArmor restricts user namespaces here: install qodersbx's "
                                 "AppArmor profile (see qodersbx(1)), or Docker or Podman");
    return error_hint(error, "user namespaces are restricted here; install Docker or Podman");
}

static bool receive_whole(struct arena *arena, size_t length, struct wire *bytes)
{
    unsigned char *room = arena_alloc(arena, length);
    *bytes = (struct wire){.next = room, .left = length};
    return recv(STDIN_FILENO, room, length, MSG_WAITALL) == (ssize_t)length;
}

static bool add_planned_mounts(struct new_root *root, struct error *error)
{
    struct wire bytes;
    struct entry entry;
    if (!receive_whole(root->arena, sizeof(uint32_t), &bytes) ||
        !receive_whole(root->arena, wire_get_u32(&bytes), &bytes) ||
        !entry_read(root->arena, &bytes, &entry))
        return error_set(error, "the plan did not reach the sandbox");
    return entry_mount_all(&entry, root, error);
}

static bool confine(struct arena *arena, const struct network_settings *network, uid_t uid,
                    gid_t gid, struct error *error)
{
    static struct network_maker maker; /* its thread may outlast a failure here */
    bool is_offline = network->mode != NETWORK_FULL;
    struct new_root root;
    /* Until the ids are mapped, nothing can be created. */
    if (!map_ids(arena, uid, gid, error))
        return explain_restriction(arena, error);
    /* The thread starts first, so that it keeps the host's /proc. */
    if (is_offline && !order_network(network, &maker, error))
        return false;
    /* Private before the first mount, which must not reach the host. */
    if (!leave_host_namespaces(error) || !mounts_make_private(error))
        return explain_restriction(arena, error);
    /* The kernel's folders need no plan, which the launcher is still working out. Init goes on with
     * the keyring, Landlock, the capabilities and seccomp, as on other backends. */
    return mounts_begin(arena, &root, error) && mounts_add_kernel_folders(&root, error) &&
           add_planned_mounts(&root, error) && mounts_enter(&root, error) &&
           (!is_offline || enter_network(&maker, error));
}

void inside_become_init(const struct network_settings *network, uid_t uid, gid_t gid, int link)
{
    struct arena arena = {0};
    struct error error;
    /* The closed channel would end us too, but not while a step hangs. */
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || setsid() < 0 ||
        !process_keep_descriptors((int[]){link, link}, 2))
        _exit(STATUS_FAILED);
    say_redirect(NULL);
    umask(0);
    if (!confine(&arena, network, uid, gid, &error))
        init_fail(&error);
    arena_free(&arena);
    /* This is the launcher's memory, with the variables that were removed. */
    process_wipe_environment();
    process_set_title("qodersbx-init");
    init_serve(true);
}

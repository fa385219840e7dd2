/* The built-in backend: one clone into fresh namespaces, where the child becomes init. */
#include "runtimes/native/inside.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static void native_probe(UNUSED struct arena *arena, UNUSED const struct settings *settings,
                         struct probe *probe)
{
    *probe = (struct probe){.state = PROBE_PRESENT, .detail = "Linux namespaces"};
}

static bool explain_refusal(struct error *error)
{
    error_errno(error, "cannot create a user namespace");
    if (error->code == ENOSPC || error->code == EUSERS)
        return error_hint(error, "raise it with: sysctl user.max_user_namespaces=15000");
    return error_hint(error,
                      "allow them (sysctl kernel.unprivileged_userns_clone=1; in a container, "
                      "its seccomp profile), or install Docker or Podman");
}

static pid_t clone_namespaces(const struct plan *plan)
{
    unsigned long flags = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
                          CLONE_NEWCGROUP | SIGCHLD;
    if (plan->settings->network.mode != NETWORK_FULL)
        flags |= CLONE_NEWNET;
#ifdef __s390__
    return (pid_t)syscall(SYS_clone, NULL, flags, NULL, NULL, NULL);
#else
    return (pid_t)syscall(SYS_clone, flags, NULL, NULL, NULL, NULL);
#endif
}

static bool native_start(UNUSED const struct probe *probe, struct instance *instance,
                         struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(error, "cannot create the channel");
    AUTO_CLOSE int ours = ends[0];
    AUTO_CLOSE int theirs = ends[1];
    pid_t *init = arena_alloc(instance->arena, sizeof *init);
    *init = clone_namespaces(instance->plan);
    if (*init == 0)
        inside_become_init(instance, theirs);
    if (*init < 0)
        return explain_refusal(error);
    instance->state = init;
    instance->setup.checks.count = 0; /* made on the descriptors, as each is mounted */
    instance->link = (struct link){.input = ours, .output = ours, .passes_descriptors = true};
    fd_take(&ours);
    return true;
}

static void native_stop(struct instance *instance)
{
    const pid_t *init = instance->state;
    kill(*init, SIGKILL);
    waitpid(*init, NULL, 0);
}

const struct runtime runtime_native = {
    .name = "native",
    .root = ROOT_HOST,
    .automatic = true,
    .probe = native_probe,
    .start = native_start,
    .stop = native_stop,
};

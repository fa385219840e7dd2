/* The built-in backend: one clone into fresh namespaces, where the child becomes init. */
#include "runtimes/child/child.h"
#include "runtimes/native/inside.h"

#include <sched.h>

static void native_probe(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    probe->state = PROBE_PRESENT;
    probe->detail = "Linux namespaces";
    probe->enforces = child_enforces(arena, settings, true);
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

static bool native_start(UNUSED const struct probe *probe, struct instance *instance,
                         struct error *error)
{
    AUTO_CLOSE int link = child_open_link(instance, error);
    if (link < 0)
        return false;
    bool shares_network = instance->plan->settings->network.mode == NETWORK_FULL;
    pid_t init =
        process_clone(CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS |
                      CLONE_NEWCGROUP | (shares_network ? 0 : CLONE_NEWNET));
    if (init == 0)
        inside_become_init(instance, link);
    if (init < 0) {
        explain_refusal(error);
        child_abandon(instance);
        return false;
    }
    child_adopt(instance, init, init);
    instance->setup.checks.count = 0; /* made on the descriptors, as each is mounted */
    return child_finish(instance, error);
}

const struct runtime runtime_native = {
    .name = "native",
    .root = ROOT_HOST,
    .automatic = true,
    .probe = native_probe,
    .start = native_start,
    .stop = child_stop,
    .limits_hit = child_limits_hit,
};

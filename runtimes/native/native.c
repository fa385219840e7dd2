/* The built-in backend: one clone into fresh namespaces, where the child becomes init. */
#include "base/file.h"
#include "guest/confine/native_init.h"
#include "guest/confine/root_plan.h"
#include "runtimes/child/child.h"

#include <sched.h>
#include <sys/socket.h>

struct head_start {
    pid_t init;
    int failure; /* the errno, if there is no init */
    int link;
    bool is_used;
    cpu_set_t processors; /* the caller's, if init was kept off one of them */
};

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
    return error_hint(error, "a container needs the seccomp profile under IN A CONTAINER in `man "
                             "qodersbx-backends`; elsewhere allow them (sysctl "
                             "kernel.unprivileged_userns_clone=1), or install Docker or Podman");
}

/* The kernel often leaves a new process on its parent's processor, where init's first steps and the
 * plan would take turns. Keeping them apart saves an eighth of a run. It is only a hint, and is
 * taken back before any command starts. */
static void move_off(struct head_start *start, const cpu_set_t *ours)
{
    cpu_set_t others;
    sched_getaffinity(0, sizeof start->processors, &start->processors);
    CPU_XOR(&others, &start->processors, ours);
    if (CPU_COUNT(&start->processors))
        sched_setaffinity(start->init, sizeof others, &others);
}

static void start_init(struct arena *arena, const struct settings *settings, bool may_get_ports,
                       struct probe *probe)
{
    struct head_start *start = arena_alloc(arena, sizeof *start);
    struct native_init known = {.network = &settings->network,
                                .may_get_ports = may_get_ports,
                                .uid = geteuid(),
                                .gid = getegid()};
    CPU_SET((size_t)sched_getcpu(), &known.processor);
    int ends[2] = {-1, -1};
    bool linked = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    start->init = linked ? process_clone(CLONE_NEWUSER | CLONE_NEWPID) : -1;
    if (start->init == 0)
        native_init_run(&known, ends[1]);
    start->failure = errno;
    if (start->init > 0)
        move_off(start, &known.processor);
    start->link = ends[0];
    fd_close(&ends[1]);
    probe->found = start;
}

static void native_begin(struct arena *arena, const struct settings *settings, struct probe *probe)
{
    start_init(arena, settings, false, probe);
}

/* Should init have failed already, the session reads why. */
static void send_root_plan(struct instance *instance)
{
    struct root_plan root_plan = root_plan_of(instance->arena, instance->plan);
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_BUFFER struct buffer counted = {0};
    root_plan_write(&root_plan, &bytes);
    wire_put_u32(&counted, (uint32_t)bytes.length);
    wire_put_bytes(&counted, bytes.bytes, bytes.length);
    file_write_all(instance->link.output, counted.bytes, counted.length);
}

static bool native_start(const struct probe *probe, struct instance *instance, struct error *error)
{
    struct probe begun = *probe;
    if (!begun.found || ((struct head_start *)begun.found)->is_used)
        start_init(instance->arena, instance->plan->settings, instance->plan->target.is_warm,
                   &begun);
    struct head_start *start = begun.found;
    start->is_used = true;
    child_adopt(instance, start->link, start->init);
    if (start->init < 0) {
        child_abandon(instance);
        errno = start->failure;
        return explain_refusal(error);
    }
    sched_setaffinity(start->init, sizeof start->processors, &start->processors);
    send_root_plan(instance);
    instance->setup.checks.count = 0; /* made on the descriptors, as each is mounted */
    child_is_init(instance);
    return child_finish(instance, error);
}

static void native_abandon(const struct probe *probe)
{
    struct head_start *start = probe->found;
    fd_close(&start->link);
    if (start->init > 0)
        process_wait(start->init, 0);
}

const struct runtime runtime_native = {
    .name = "native",
    .root = ROOT_HOST,
    .mounts_from_outside = true,
    .automatic = true,
    .probe = native_probe,
    .begin = native_begin,
    .abandon = native_abandon,
    .start = native_start,
    .stop = child_stop,
    .limits_hit = child_limits_hit,
};

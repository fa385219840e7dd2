#include "runtimes/container/container.h"

#include "base/path.h"
#include "runtimes/container/engine_mounts.h"
#include "runtimes/image/fallback.h"
#include "runtimes/image/image_use.h"

static const char default_path[] =
    "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

struct strings container_capabilities(struct arena *arena, const struct setup *setup)
{
    struct strings names = text_split(arena, "SETUID SETGID SETPCAP KILL CHOWN", " ");
    if (setup->links_down || (setup->addresses.count && !setup->expects_gvisor))
        strings_add(arena, &names, "NET_ADMIN");
    if (setup->sees_attempts)
        STRINGS_ADD(arena, &names, "NET_BIND_SERVICE", "NET_RAW");
    return names;
}

static bool fallback_is_over(struct image_store *store, const struct plan *plan)
{
    AUTO_ARENA struct arena arena = {0};
    return plan->target.root == ROOT_HOST && fallback_applies(plan->settings) &&
           fallback_has_ended(store, &arena);
}

static bool obtain_image(struct image_store *store, struct instance *instance,
                         struct container *container, struct error *error)
{
    const struct plan *plan = instance->plan;
    if (fallback_is_over(store, plan))
        return error_set(error, "the default image has just appeared; try again");
    if (plan->target.root == ROOT_HOST)
        return host_root_obtain(store, instance, container, error);
    return image_obtain(store, instance->arena, plan, &container->image,
                        &instance->failure_is_final, error);
}

bool container_prepare(struct image_store *store, struct instance *instance,
                       struct container *container, struct error *error)
{
    struct arena *arena = instance->arena;
    struct setup *setup = &instance->setup;
    struct image *image = &container->image;
    const char *init = runtime_init_path(arena, error);
    bool is_remote = instance->plan->target.is_remote;
    if (!init || (!is_remote && !engine_mounts_from_plan(instance, container, error)) ||
        !obtain_image(store, instance, container, error) ||
        !accounts_mount(store, instance, container, error))
        return false;
    if (instance->plan->settings->network.mode != NETWORK_FULL && !is_remote &&
        !engine_mounts_add_text(instance, container, PLAN_RESOLVER, "/etc/resolv.conf", error))
        return false;
    engine_mounts_add_file(arena, container, init, is_remote ? PLAN_FAR_INIT : PLAN_INIT);
    if (setup->expects_gvisor) {
        const char *library = runtime_statx_path(arena, error);
        if (!library)
            return false;
        engine_mounts_add_file(arena, container, library, PLAN_STATX);
    }
    image_use_note(instance->plan->settings->workspace.identity, image);

    setup->switches_ids = true;
    EACH (mount, &container->mounts) {
        strings_add(arena, &setup->mount_points, mount->path);
        if (mount->kind == MOUNT_SCRATCH)
            strings_add(arena, &setup->scratch, mount->path);
    }
    strings_add_all(arena, &setup->mount_points, &container->submounts);
    strings_add_all(arena, &setup->mount_points, &container->devices);
    strings_add_all(arena, &setup->environment, &image->environment);
    if (!strings_lookup(&setup->environment, "PATH"))
        strings_add(arena, &setup->environment, default_path);
    return true;
}

bool container_is_current(struct image_store *store, const struct instance *instance,
                          const struct container *container)
{
    return !fallback_is_over(store, instance->plan) && image_is_current(store, &container->image);
}

void container_allow_storage(struct instance *instance, const char *folder)
{
    struct arena *arena = instance->arena;
    const char *real = folder && *folder == '/' ? path_resolve(arena, folder) : NULL;
    if (real && plan_mount_of(instance->plan, real))
        strings_add(arena, &instance->setup.mount_points, arena_format(arena, "%s/", real));
}

/* Docker refuses a limit above what the machine has. */
unsigned container_milli_cpus(const struct limits *limits)
{
    long processors = sysconf(_SC_NPROCESSORS_ONLN);
    return processors > 0 ? SMALLER(limits->milli_cpus, (unsigned)processors * 1000)
                          : limits->milli_cpus;
}

/* One more, for init. */
int64_t container_pids(const struct limits *limits)
{
    return (int64_t)limits->pids + 1;
}

bool container_check_limits(const struct limits *limits, unsigned enforced, const char *engine,
                            struct error *error)
{
    const char *flag = runtime_refused_flag(limits, enforced);
    return !flag ||
           error_set(
               error,
               "%s cannot enforce %s here, since it has no such control group; "
               "rootless, it needs cgroup v2, and a systemd session that delegates the controller",
               engine, flag);
}

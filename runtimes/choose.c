/* Which backend a run gets. */
#include "runtimes/runtime.h"

#include "base/event.h"
#include "policy/managed/bounds.h"
#include "runtimes/image/fallback.h"
#include "runtimes/image/image.h"

#include <string.h>

enum { SHORT_REASON = 64 };

static bool may_use_image(struct arena *arena, const struct settings *settings, const char *name)
{
    struct error ignored;
    return bounds_admit_image(arena, settings, (struct setting){name, NULL}, &ignored);
}

/* Where nobody asked for a backend or an image, the managed policy picks among them. */
static bool is_candidate(struct arena *arena, const struct runtime *runtime,
                         const struct settings *settings)
{
    if (settings->backend.value)
        return text_equal(runtime->name, settings->backend.value);
    if (runtime->is_elsewhere || (settings->needs_host_programs && runtime->root != ROOT_HOST))
        return false;
    struct error ignored;
    if (!bounds_admit_backend(arena, settings, (struct setting){runtime->name, NULL}, &ignored) ||
        (runtime->engine && fallback_applies(settings) &&
         !may_use_image(arena, settings, BOUNDS_DEFAULT_IMAGE) &&
         !may_use_image(arena, settings, SETTINGS_HOST_IMAGE)))
        return false;
    return (runtime->automatic || bounds_lists_backends(settings)) &&
           (runtime->root == ROOT_IMAGE || !settings->image.value);
}

const struct runtime *const *runtime_candidates(struct arena *arena,
                                                const struct settings *settings)
{
    static const struct runtime *const none[] = {NULL};
    VECTOR(const struct runtime *) found = {0};
    for (const struct runtime *const *each = runtime_list; *each; each++)
        if (is_candidate(arena, *each, settings))
            PUSH(arena, &found, *each);
    return found.items ? found.items : none;
}

bool runtime_none_works(const struct settings *settings, struct error *error)
{
    if (settings->backend.value)
        return error_set(error, "this build has no backend named %s", settings->backend.value);
    if (bounds_lists_backends(settings))
        return error_set(error,
                         "no backend that require.backends in %s allows works for this run; "
                         "`qodersbx doctor` says how to mend one",
                         bounds_lists_backends(settings));
    if (settings->needs_host_programs)
        return error_set(error, "a program of this machine needs the native or the bwrap backend, "
                                "and neither works; `qodersbx doctor` says how to mend them, or "
                                "name an image that holds the program with --image");
    if (runtime_limits_asked(&settings->limits))
        return error_set(error, "no backend here both works and enforces these limits; mend one, "
                                "or leave the limits out");
    if (settings->image.value)
        return error_set(error,
                         "the image %s (from %s) needs Docker or Podman, and neither works; "
                         "install one, or use --backend native",
                         settings->image.value, settings->image.origin);
    return error_set(error, "no backend works here; allow user namespaces, or install Docker, "
                            "Podman or bubblewrap");
}

/* Every run says it again, so it gets only the cause, and only if that is short. */
void runtime_tell_passed_over(const char *name, const char *reason)
{
    int length = (int)strcspn(reason, ";\n");
    if (length <= SHORT_REASON)
        event_notice("passed over %s: %.*s; see `qodersbx doctor`", name, length, reason);
    else
        event_notice("passed over %s, which does not work; see `qodersbx doctor`", name);
}

unsigned runtime_limits_asked(const struct limits *limits)
{
    return (limits->memory_bytes ? ENFORCES_MEMORY : 0U) |
           (limits->milli_cpus ? ENFORCES_CPUS : 0U) | (limits->pids ? ENFORCES_PIDS : 0U);
}

const char *runtime_refused_flag(const struct limits *limits, unsigned enforced)
{
    unsigned refused = runtime_limits_asked(limits) & ~enforced;
    if (refused & ENFORCES_MEMORY)
        return "--memory";
    return refused & ENFORCES_CPUS ? "--cpus" : refused ? "--pids" : NULL;
}

bool runtime_admit(struct arena *arena, const struct runtime *runtime,
                   const struct settings *settings, struct probe *probe, struct error *error)
{
    *probe = (struct probe){0};
    runtime->probe(arena, settings, probe);
    if (probe->state != PROBE_PRESENT)
        return error_set(error, "%s", probe->detail ? probe->detail : "it is not installed");
    const char *flag = runtime_refused_flag(&settings->limits, probe->enforces);
    return !flag || error_set(error,
                              "%s cannot enforce %s here, for want of a control group of your "
                              "own; start it with `systemd-run --user --scope -p Delegate=yes`, "
                              "choose another backend, or leave the limit out",
                              runtime->name, flag);
}

const struct runtime *runtime_guess(struct arena *arena, const struct settings *settings,
                                    struct error *error)
{
    for (const struct runtime *const *each = runtime_candidates(arena, settings); *each; each++) {
        struct probe probe;
        if (settings->backend.value ||
            (runtime_admit(arena, *each, settings, &probe, error) &&
             (!(*each)->confirm || (*each)->confirm(arena, settings, &probe, error))))
            return *each;
    }
    runtime_none_works(settings, error);
    return NULL;
}

static struct plan_target target_of(struct arena *arena, const struct runtime *runtime,
                                    const struct settings *settings, bool falls_back)
{
    struct plan_target target = {.backend = runtime->name,
                                 .root = runtime->root,
                                 .mounts_from_outside = runtime->mounts_from_outside,
                                 .moves_lose_guards = runtime->moves_lose_guards,
                                 .watchers_must_poll = runtime->watchers_must_poll};
    if (runtime->is_out_of_reach && runtime->is_out_of_reach(arena, settings))
        target.mounts_from_outside = false;
    if (fallback_applies(settings) && !may_use_image(arena, settings, BOUNDS_DEFAULT_IMAGE))
        falls_back = may_use_image(arena, settings, SETTINGS_HOST_IMAGE);
    target.is_remote = runtime->is_remote && runtime->is_remote(arena, settings);
    if (runtime->root == ROOT_IMAGE)
        target.image =
            falls_back && !target.is_remote ? SETTINGS_HOST_IMAGE : image_wanted(arena, settings);
    if (text_equal(target.image, SETTINGS_HOST_IMAGE))
        target.root = ROOT_HOST;
    return target;
}

struct plan_target runtime_target(struct arena *arena, const struct runtime *runtime,
                                  const struct settings *settings)
{
    return target_of(arena, runtime, settings,
                     runtime->engine && fallback_applies(settings) &&
                         fallback_is_noted(arena, runtime->engine));
}

struct plan_target runtime_foresee(struct arena *arena, const struct runtime *runtime,
                                   const struct settings *settings)
{
    struct probe probe;
    struct error error;
    struct image_store *store = NULL;
    if (runtime->engine && fallback_applies(settings) &&
        runtime_admit(arena, runtime, settings, &probe, &error))
        store = runtime->open_store(arena, settings, &probe, &error);
    if (!store)
        return runtime_target(arena, runtime, settings);
    bool falls_back = fallback_foresee(store, arena);
    if (store->close)
        store->close(store);
    return target_of(arena, runtime, settings, falls_back);
}

bool runtime_admit_plan(struct arena *arena, const struct plan *plan, struct error *error)
{
    const struct settings *settings = plan->settings;
    if (!settings->managed.count)
        return true;
    if (!bounds_admit(arena, settings, plan, error))
        return false;
    if (!plan->target.image || settings->image.value)
        return true;
    struct setting fallback = {SETTINGS_HOST_IMAGE, "in place of the default image"};
    return text_equal(plan->target.image, fallback.value)
               ? bounds_admit_image(arena, settings, fallback, error)
               : image_admit_build(arena, settings, error);
}

/* Which backend a run gets. */
#include "runtimes/runtime.h"

#include "runtimes/image/image.h"

static bool is_candidate(const struct runtime *runtime, const struct settings *settings)
{
    if (settings->backend.value)
        return text_equal(runtime->name, settings->backend.value);
    return runtime->automatic && (runtime->root == ROOT_IMAGE || !settings->image.value);
}

const struct runtime *const *runtime_candidates(struct arena *arena,
                                                const struct settings *settings)
{
    static const struct runtime *const none[] = {NULL};
    VECTOR(const struct runtime *) found = {0};
    for (const struct runtime *const *each = runtime_list; *each; each++)
        if (is_candidate(*each, settings))
            PUSH(arena, &found, *each);
    return found.items ? found.items : none;
}

bool runtime_none_works(const struct settings *settings, struct error *error)
{
    if (settings->backend.value)
        return error_set(error, "this build has no backend named %s", settings->backend.value);
    if (settings->image.value)
        return error_set(error,
                         "the image %s (from %s) needs Docker or Podman, and neither works; "
                         "install one, or use --backend native",
                         settings->image.value, settings->image.origin);
    return error_set(error, "no backend works here; allow user namespaces, or install Docker, "
                            "Podman or bubblewrap");
}

bool runtime_admit(struct arena *arena, const struct runtime *runtime,
                   const struct settings *settings, struct probe *probe, struct error *error)
{
    *probe = (struct probe){0};
    runtime->probe(arena, settings, probe);
    if (probe->state != PROBE_PRESENT)
        return error_set(error, "%s", probe->detail ? probe->detail : "it is not installed");
    const struct limits *limits = &settings->limits;
    const char *refused = NULL;
    if (limits->memory_bytes && !(probe->enforces & ENFORCES_MEMORY))
        refused = "--memory";
    else if (limits->milli_cpus && !(probe->enforces & ENFORCES_CPUS))
        refused = "--cpus";
    else if (limits->pids && !(probe->enforces & ENFORCES_PIDS))
        refused = "--pids";
    return !refused || error_set(error,
                                 "%s cannot enforce %s here; leave the limit out, or choose "
                                 "another backend",
                                 runtime->name, refused);
}

const struct runtime *runtime_guess(struct arena *arena, const struct settings *settings,
                                    struct error *error)
{
    for (const struct runtime *const *each = runtime_candidates(arena, settings); *each; each++) {
        struct probe probe;
        if (settings->backend.value || runtime_admit(arena, *each, settings, &probe, error))
            return *each;
    }
    runtime_none_works(settings, error);
    return NULL;
}

struct plan_target runtime_target(struct arena *arena, const struct runtime *runtime,
                                  const struct settings *settings)
{
    return (struct plan_target){
        .backend = runtime->name,
        .root = runtime->root,
        .image = runtime->root == ROOT_IMAGE ? image_reference(arena, settings) : NULL};
}

#include "base/units.h"
#include "formats/secret.h"
#include "policy/managed/bound.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 8 };

/* Of a requirement that sets a ceiling, or lists what may be had. */
static const char *what_it_allows(const struct bound *bound)
{
    const struct setting_list *items = &bound->value->items;
    if (requirements_get(bound->id).key.type == TYPE_SWITCH || bound->id == REQUIRE_DENY_PATHS ||
        bound->id == REQUIRE_DENY_DOMAINS)
        return "";
    if (requirements_get(bound->id).key.shape == SHAPE_SINGLE)
        return arena_format(bound->arena, ", which allows at most %s", bound->value->text);
    const char *text = items->count ? ", which allows only" : ", which allows none";
    for (size_t i = 0; i < SMALLER(items->count, (size_t)MOST_NAMED); i++)
        text = arena_format(bound->arena, "%s%s %.100s", text, i ? "," : "", items->items[i].value);
    return items->count > MOST_NAMED
               ? arena_format(bound->arena, "%s and more (see `qodersbx policy`)", text)
               : text;
}

bool bound_refuse(const struct bound *bound, const char *origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *what = arena_vformat(bound->arena, format, arguments);
    va_end(arguments);
    error_set(bound->error,
              "refused: %.500s%s is beyond require.%s in %s%s; leave it out, or ask your "
              "administrator",
              what, origin ? arena_format(bound->arena, " (%s)", origin) : "",
              requirements_get(bound->id).key.name, bound->file->path, what_it_allows(bound));
    bound->error->code = BOUNDS_REFUSAL;
    return false;
}

static bool lists(const struct value *value, const char *text)
{
    EACH (item, &value->items)
        if (text_equal(item->value, text))
            return true;
    return false;
}

/* A star in the registry's name must not reach into the path, where anyone can write any name. */
static bool image_matches(struct arena *arena, const char *pattern, const char *image)
{
    size_t in_pattern = strcspn(pattern, "/");
    size_t in_image = strcspn(image, "/");
    return text_equal(pattern, "*") || (fnmatch(arena_copy_bytes(arena, pattern, in_pattern),
                                                arena_copy_bytes(arena, image, in_image), 0) == 0 &&
                                        fnmatch(pattern + in_pattern, image + in_image, 0) == 0);
}

static bool admit_image(const struct bound *bound, struct setting image)
{
    EACH (pattern, &bound->value->items)
        if (image_matches(bound->arena, pattern->value, image.value))
            return true;
    return bound_refuse(bound, image.origin, "the image %s", image.value);
}

static bool admit_backend(const struct bound *bound, struct setting backend)
{
    return !backend.value || lists(bound->value, backend.value) ||
           bound_refuse(bound, backend.origin, "the backend %s", backend.value);
}

static bool bound_backends(const struct bound *bound)
{
    struct setting named = bound->settings->backend;
    return admit_backend(
        bound, bound->plan ? (struct setting){bound->plan->target.backend, named.origin} : named);
}

/* A named image is refused before any engine is asked. The runtimes test the one that they pick. */
static bool bound_images(const struct bound *bound)
{
    const struct settings *settings = bound->settings;
    const char *backend = bound->plan ? bound->plan->target.backend : settings->backend.value;
    if (text_equal(backend, "lxc")) {
        const char *name = settings_lxc_name(settings);
        if (settings->lxc_path)
            name = arena_format(bound->arena, "%s/%s", settings->lxc_path, name);
        return admit_image(bound, (struct setting){name, "the container of lxc"});
    }
    return !settings->image.value || text_equal(backend, "native") ||
           text_equal(backend, "bwrap") || admit_image(bound, settings->image);
}

static bool check_variable(const struct bound *bound, const char *name, const char *value,
                           const char *origin)
{
    bool is_secret = secret_has_name(name) || (value && secret_has_shape(value));
    return !is_secret || lists(bound->value, name) ||
           bound_refuse(bound, origin, "the secret variable %s", name);
}

static bool bound_secret_variables(const struct bound *bound)
{
    EACH (name, &bound->settings->pass_env)
        if (!check_variable(bound, name->value, getenv(name->value), name->origin))
            return false;
    EACH (entry, &bound->settings->set_env) {
        size_t length = strcspn(entry->value, "=");
        if (!check_variable(bound, arena_copy_bytes(bound->arena, entry->value, length),
                            entry->value + length + 1, entry->origin))
            return false;
    }
    return true;
}

static bool bound_pass_fds(const struct bound *bound)
{
    const struct setting_list *passed = &bound->settings->pass_fds;
    return bound->value->number || !passed->count ||
           bound_refuse(bound, passed->items->origin, "the descriptor %s", passed->items->value);
}

static bool bound_limit(const struct bound *bound)
{
    const struct limits *limits = &bound->settings->limits;
    struct arena *arena = bound->arena;
    const uint64_t amounts[] = {limits->memory_bytes, limits->milli_cpus, limits->pids,
                                limits->timeout_ms};
    const char *texts[] = {units_size(arena, limits->memory_bytes),
                           arena_format(arena, "%g", limits->milli_cpus / 1000.0),
                           arena_format(arena, "%u", limits->pids),
                           units_time(arena, limits->timeout_ms)};
    size_t at = bound->id - REQUIRE_MEMORY;
    return (amounts[at] && amounts[at] <= bound->value->number) ||
           bound_refuse(bound, NULL, "%s %s", keys[KEY_MEMORY + at].flag,
                        amounts[at] ? texts[at] : "none");
}

static bool admit_by_file(struct bound *bound)
{
    /* The others are asked for where they apply. */
    static bool (*const tests[REQUIRE_COUNT])(const struct bound *bound) = {
        [REQUIRE_BACKENDS] = bound_backends,
        [REQUIRE_IMAGES] = bound_images,
        [REQUIRE_WORKSPACES] = bound_workspaces,
        [REQUIRE_PATHS] = bound_paths,
        [REQUIRE_DENY_PATHS] = bound_deny_paths,
        [REQUIRE_UNHIDE] = bound_unhide,
        [REQUIRE_VCS] = bound_vcs,
        [REQUIRE_DEVICES] = bound_devices,
        [REQUIRE_GPUS] = bound_gpus,
        [REQUIRE_SECRET_VARIABLES] = bound_secret_variables,
        [REQUIRE_PASS_FDS] = bound_pass_fds,
        [REQUIRE_NETWORK] = bound_network,
        [REQUIRE_DOMAINS] = bound_domains,
        [REQUIRE_DENY_DOMAINS] = bound_deny_domains,
        [REQUIRE_HOST_PORTS] = bound_host_ports,
        [REQUIRE_PUBLISH] = bound_publish,
        [REQUIRE_MEMORY] = bound_limit,
        [REQUIRE_CPUS] = bound_limit,
        [REQUIRE_PIDS] = bound_limit,
        [REQUIRE_TIMEOUT] = bound_limit,
    };
    if (!bound->settings->enabled) {
        bound->id = REQUIRE_SANDBOX;
        bound->value = &bound->file->required[REQUIRE_SANDBOX];
        return !bound->file->confines ||
               bound_refuse(bound, bound->settings->enabled_origin, "a run with no sandbox");
    }
    EACH_REQUIREMENT(id)
    {
        bound->id = id;
        bound->value = &bound->file->required[id];
        if (bound->value->is_set && tests[id] && !tests[id](bound))
            return false;
    }
    return true;
}

static struct bound bound_of(struct arena *arena, const struct settings *settings,
                             const struct managed_file *file, enum requirement_id id,
                             struct error *error)
{
    return (struct bound){arena, settings, NULL, file, id, &file->required[id], error};
}

const char *bound_find_breach(struct arena *arena, const struct settings *settings,
                              const struct plan *plan, struct error *error)
{
    EACH (file, &settings->managed) {
        struct bound bound = bound_of(arena, settings, file, REQUIRE_SANDBOX, error);
        bound.plan = plan;
        if (!admit_by_file(&bound))
            return arena_format(arena, "require.%s in %s", requirements_get(bound.id).key.name,
                                file->path);
    }
    return NULL;
}

bool bounds_admit(struct arena *arena, const struct settings *settings, const struct plan *plan,
                  struct error *error)
{
    return !bound_find_breach(arena, settings, plan, error);
}

bool bounds_admit_escalation(struct arena *arena, const struct settings *settings,
                             struct error *error)
{
    EACH (file, &settings->managed) {
        const struct value *escalate = &file->required[REQUIRE_ESCALATE];
        struct bound bound = bound_of(arena, settings, file,
                                      escalate->is_set ? REQUIRE_ESCALATE : REQUIRE_SANDBOX, error);
        if (escalate->is_set ? !escalate->number : file->confines)
            return bound_refuse(&bound, "--escalate", "a run on the host");
    }
    return true;
}

bool bounds_admit_backend(struct arena *arena, const struct settings *settings,
                          struct setting backend, struct error *error)
{
    EACH (file, &settings->managed) {
        struct bound bound = bound_of(arena, settings, file, REQUIRE_BACKENDS, error);
        if (bound.value->is_set && !admit_backend(&bound, backend))
            return false;
    }
    return true;
}

bool bounds_admit_image(struct arena *arena, const struct settings *settings, struct setting image,
                        struct error *error)
{
    EACH (file, &settings->managed) {
        struct bound bound = bound_of(arena, settings, file, REQUIRE_IMAGES, error);
        if (bound.value->is_set && !admit_image(&bound, image))
            return false;
    }
    return true;
}

/* The engine builds a recipe with a network of its own, which would get round these. */
static bool restricts_network(const struct managed_file *file)
{
    const struct value *required = file->required;
    return (required[REQUIRE_NETWORK].is_set && required[REQUIRE_NETWORK].number != NETWORK_FULL) ||
           required[REQUIRE_DOMAINS].is_set || required[REQUIRE_DENY_DOMAINS].items.count;
}

bool bounds_admit_recipe(struct arena *arena, const struct settings *settings, struct error *error)
{
    EACH (file, &settings->managed) {
        struct bound bound = bound_of(arena, settings, file, REQUIRE_RECIPES, error);
        if (bound.value->is_set ? !bound.value->number : restricts_network(file))
            return bound_refuse(&bound, NULL, "the project's sandbox.Dockerfile%s",
                                bound.value->is_set ? "" : ", whose build gets the full network,");
    }
    return true;
}

bool bounds_admit_host_agent(struct arena *arena, const struct settings *settings,
                             struct error *error)
{
    EACH (file, &settings->managed) {
        struct bound bound = bound_of(arena, settings, file, REQUIRE_TOOL_SANDBOXING, error);
        if (bound.value->is_set && !bound.value->number)
            return bound_refuse(&bound, "security.toolSandboxing", "an agent on the host");
    }
    return true;
}

bool bounds_admit_tier(struct arena *arena, const struct settings *settings, struct error *error)
{
    EACH (file, &settings->managed) {
        struct bound bound = bound_of(arena, settings, file, REQUIRE_MCP_TIER, error);
        if (bound.value->is_set && settings->mcp.tier > bound.value->number)
            return bound_refuse(&bound, settings->mcp.tier_origin, "the tier %s",
                                keys[KEY_MCP_TIER].choices[settings->mcp.tier]);
    }
    return true;
}

enum mcp_tier bounds_highest_tier(const struct settings *settings, const char **path)
{
    enum mcp_tier tier = TIER_FULL;
    EACH (file, &settings->managed) {
        const struct value *most = &file->required[REQUIRE_MCP_TIER];
        if (most->is_set && most->number < tier) {
            tier = (enum mcp_tier)most->number;
            *path = file->path;
        }
    }
    return tier;
}

const char *bounds_lists_backends(const struct settings *settings)
{
    EACH (file, &settings->managed)
        if (file->required[REQUIRE_BACKENDS].is_set)
            return file->path;
    return NULL;
}

bool bounds_lets_in(struct arena *arena, const struct settings *settings, const char *real)
{
    EACH (file, &settings->managed) {
        const struct value *toolchains = &file->required[REQUIRE_TOOLCHAINS];
        if (toolchains->is_set && !toolchains->number &&
            !bound_lists_path(arena, &file->required[REQUIRE_PATHS], real))
            return false;
    }
    return true;
}

bool bounds_may_grant(struct arena *arena, const struct settings *settings, const char *real)
{
    EACH (file, &settings->managed) {
        const struct value *paths = &file->required[REQUIRE_PATHS];
        if (paths->is_set && !bound_lists_path(arena, paths, real))
            return false;
    }
    return true;
}

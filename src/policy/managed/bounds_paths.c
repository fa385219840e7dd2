/* The requirements on files. Paths are compared by their real targets. */
#include "formats/gitrepo.h"
#include "policy/managed/bound.h"
#include "policy/plan/env_files.h"
#include "policy/plan/names.h"
#include "policy/plan/place.h"

#include <fnmatch.h>

/* A path that the sandbox is to show. */
struct asked_path {
    const char *named;
    const char *real;
    const char *origin;
    bool is_writable;
};

struct asked_paths {
    VECTOR(struct asked_path);
};

/* A user who may replace ~/.cache with a link must not move the bound that way. */
static bool is_fixed(struct arena *arena, const char *path)
{
    struct place place;
    struct stat status;
    place_find_on_host(arena, path, &place);
    EACH (link, &place.links)
        if (lstat(link->path, &status) < 0 || status.st_uid != 0)
            return false;
    return true;
}

bool bound_lists_path(struct arena *arena, const struct value *paths, const char *real)
{
    EACH (path, &paths->items)
        if (path_within(real, path->value) ||
            (path_within(real, path_resolve(arena, path->value)) && is_fixed(arena, path->value)))
            return true;
    return false;
}

static void ask(const struct bound *bound, struct asked_paths *asked, struct setting path,
                bool is_writable)
{
    const char *real = workspace_to_identity(bound->arena, &bound->settings->workspace,
                                             path_resolve(bound->arena, path.value));
    PUSH(bound->arena, asked, (struct asked_path){path.value, real, path.origin, is_writable});
}

/* Their content gets in, though they do not. */
static struct asked_paths env_files(const struct bound *bound)
{
    struct asked_paths asked = {0};
    const char *last = NULL;
    EACH (entry, &bound->settings->set_env) {
        const char *path = entry->origin ? text_after(entry->origin, ENV_FILES_ORIGIN) : NULL;
        if (path && path != last)
            ask(bound, &asked, (struct setting){path, "a file of variables"}, false);
        last = path;
    }
    return asked;
}

static struct asked_paths named_grants(const struct bound *bound)
{
    const struct settings *settings = bound->settings;
    struct asked_paths asked = env_files(bound);
    EACH (path, &settings->allow_paths)
        ask(bound, &asked, *path, true);
    EACH (path, &settings->read_paths)
        ask(bound, &asked, *path, false);
    EACH (mount, &settings->extra_mounts)
        ask(bound, &asked, (struct setting){mount->source, mount->origin}, mount->writable);
    return asked;
}

/* A link can turn at any time, so the plan's own findings are tested too. */
static struct asked_paths grants(const struct bound *bound)
{
    const struct settings *settings = bound->settings;
    struct asked_paths asked = named_grants(bound);
    if (!bound->plan)
        return asked;
    const struct plan_notes *notes = bound->plan->notes;
    struct strings known = {0};
    EACH (path, &asked)
        strings_add(bound->arena, &known, path->real);
    strings_sort(&known);
    EACH (path, &notes->granted) {
        const char *real = workspace_to_identity(bound->arena, &settings->workspace, *path);
        bool is_writable = strings_contain(&notes->writable, *path);
        const struct mount *mount = plan_mount_of(bound->plan, real);
        if (!strings_search(&known, real))
            PUSH(bound->arena, &asked,
                 (struct asked_path){real, real, mount ? mount->reason : NULL, is_writable});
    }
    return asked;
}

static bool refuse_path(const struct bound *bound, const struct asked_path *path)
{
    if (text_equal(path->named, path->real))
        return bound_refuse(bound, path->origin, "the path %s", path->real);
    return bound_refuse(bound, path->origin, "the path %s, which leads to %s,", path->named,
                        path->real);
}

bool bound_workspaces(const struct bound *bound)
{
    const char *workspace = bound->settings->workspace.identity;
    return bound_lists_path(bound->arena, bound->value, workspace) ||
           bound_refuse(bound, NULL, "the workspace %s", workspace);
}

/* Those that are named, and each node that the plan has come to. */
static struct asked_paths devices(const struct bound *bound)
{
    struct asked_paths asked = {0};
    EACH (device, &bound->settings->devices)
        ask(bound, &asked, *device, true);
    for (size_t i = 0; bound->plan && i < bound->plan->mounts.count; i++) {
        const struct mount *mount = &bound->plan->mounts.items[i];
        if (mount->is_device)
            ask(bound, &asked, (struct setting){mount->source, mount->reason}, true);
    }
    return asked;
}

static bool is_gpu(struct arena *arena, const char *real)
{
    return text_equal(devices_remedy(arena, real), "--gpus");
}

/* Also serves for require.paths. */
bool bound_devices(const struct bound *bound)
{
    bool may_have_gpus = bound->file->required[REQUIRE_GPUS].number;
    const struct setting *gpus = &bound->settings->gpus;
    bool lists_one = false;
    EACH (path, &bound->value->items)
        lists_one |= path_within(path->value, "/dev") || text_equal(path->value, "/");
    if (gpus->value && !may_have_gpus && !lists_one)
        return bound_refuse(bound, gpus->origin, "passing the GPUs");
    struct asked_paths asked = devices(bound);
    EACH (path, &asked)
        if (!(may_have_gpus && is_gpu(bound->arena, path->real)) &&
            !bound_lists_path(bound->arena, bound->value, path->real))
            return refuse_path(bound, path);
    return true;
}

bool bound_gpus(const struct bound *bound)
{
    if (bound->value->number)
        return true;
    if (bound->settings->gpus.value)
        return bound_refuse(bound, bound->settings->gpus.origin, "passing the GPUs");
    struct asked_paths asked = devices(bound);
    EACH (path, &asked)
        if (is_gpu(bound->arena, path->real))
            return refuse_path(bound, path);
    return true;
}

/* To read a part of the workspace is to have less of it. */
static bool needs_no_listing(const struct bound *bound, const struct asked_path *path)
{
    const struct settings *settings = bound->settings;
    if (text_equal(path->origin, BOUNDS_AGENT_ORIGIN))
        return bounds_lets_in(bound->arena, settings, path->real);
    return path->is_writable ? text_equal(path->real, settings->workspace.identity)
                             : path_within(path->real, settings->workspace.identity);
}

bool bound_paths(const struct bound *bound)
{
    const struct settings *settings = bound->settings;
    /* Any project may be the workspace, but the home folder is no project. */
    if (!bound->file->required[REQUIRE_WORKSPACES].is_set &&
        path_within(settings->home, settings->workspace.identity) && !bound_workspaces(bound))
        return false;
    struct asked_paths asked = grants(bound);
    EACH (path, &asked)
        if (!needs_no_listing(bound, path) &&
            !bound_lists_path(bound->arena, bound->value, path->real))
            return refuse_path(bound, path);
    const struct value *own_key = &bound->file->required[REQUIRE_DEVICES];
    return own_key->is_set || own_key->number || bound_devices(bound);
}

bool bound_unhide(const struct bound *bound)
{
    struct asked_paths asked = env_files(bound);
    EACH (path, &bound->settings->unhide_paths)
        ask(bound, &asked, *path, false);
    EACH (path, &asked)
        if (!bound_lists_path(bound->arena, bound->value, path->real))
            return refuse_path(bound, path);
    return true;
}

/* Both are the parts of a path, and end with NULL. */
static bool lies_in_match(const char *const *pattern, const char *const *path)
{
    if (text_equal(*pattern, "**"))
        return lies_in_match(pattern + 1, path) || (*path && lies_in_match(pattern, path + 1));
    return !*pattern ||
           (*path && fnmatch(*pattern, *path, 0) == 0 && lies_in_match(pattern + 1, path + 1));
}

static bool is_denied(struct arena *arena, const char *pattern, const char *path)
{
    struct strings steps = text_split(arena, pattern, "/");
    struct strings parts = text_split(arena, path, "/");
    strings_add(arena, &steps, NULL);
    strings_add(arena, &parts, NULL);
    return lies_in_match(steps.items, parts.items);
}

/* The plan's findings would not do: it looks only where the sandbox can, and stops at the first
 * denial, which may be the user's. A denial only trims a preset, or a grant of more. */
bool bound_deny_paths(const struct bound *bound)
{
    struct asked_paths asked = named_grants(bound);
    EACH (path, &bound->settings->unhide_paths)
        ask(bound, &asked, *path, false);
    for (size_t i = 0; asked.count && i < bound->value->items.count; i++) {
        const char *pattern = bound->value->items.items[i].value;
        const char *real = path_resolve(bound->arena, pattern);
        EACH (path, &asked)
            if (bound_is_by_name(path->origin) && (is_denied(bound->arena, pattern, path->named) ||
                                                   is_denied(bound->arena, real, path->real)))
                return refuse_path(bound, path);
    }
    return true;
}

/* A grant in a version-control folder beats that folder's guard. A repository above the workspace
 * has no guard at all. */
static bool reaches_vcs(const struct bound *bound, const char *real, const char *outer)
{
    return names_on_way(bound->arena, real, NAME_VCS) || (outer && path_within(outer, real)) ||
           (bound->plan && path_within_any(real, &bound->plan->notes->repositories));
}

bool bound_vcs(const struct bound *bound)
{
    const struct settings *settings = bound->settings;
    const char *workspace = settings->workspace.identity;
    const struct key *key = &keys[KEY_VCS];
    enum vcs_mode most = (enum vcs_mode)bound->value->number;
    if (key->strictness[settings->vcs] < key->strictness[most])
        return bound_refuse(bound, settings->vcs_origin, "%s version control",
                            key->choices[settings->vcs]);
    if (most == VCS_WRITABLE)
        return true;
    if (names_on_way(bound->arena, workspace, NAME_VCS))
        return bound_refuse(bound, NULL, "the workspace %s", workspace);
    struct asked_paths asked = grants(bound);
    struct gitrepo repo;
    bool is_part = asked.count && !path_has_entry(bound->arena, workspace, ".git") &&
                   gitrepo_find(bound->arena, workspace, &repo);
    EACH (path, &asked)
        if ((path->is_writable || most == VCS_HIDDEN) &&
            reaches_vcs(bound, path->real, is_part ? repo.common : NULL))
            return refuse_path(bound, path);
    return true;
}

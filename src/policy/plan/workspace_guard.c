/* What is held back in the workspace: version control, files that run code, and secrets. */
#include "base/path.h"
#include "policy/plan/guard.h"
#include "policy/plan/held_back.h"
#include "policy/plan/made_inside.h"
#include "policy/plan/names.h"
#include "policy/plan/scan.h"
#include "policy/plan/secret_files.h"
#include "policy/plan/vcs.h"

#include <string.h>

static const struct guard secret = {
    .reason = "a secret file",
    .remedy = "--unhide",
    .stand_in = "# Hidden by qodersbx as a secret. To show it, name it with --unhide.\n"};

struct workspace_guards {
    struct draft *draft;
    struct checkouts checkouts;
    struct strings unhidden;
    struct strings hidden_before;    /* secrets that earlier runs hid; sorted */
    VECTOR(struct place) candidates; /* secrets, unless git tracks them */
    struct strings held;             /* what later runs must hold back too */
};

/* A rule may ask for the folder's name, which for the workspace is that of its identity. */
static struct name_rule rule_of(struct draft *draft, const char *real)
{
    return names_find_path(draft->arena,
                           workspace_to_identity(draft->arena, draft->workspace, real));
}

static bool is_unhidden(const struct workspace_guards *guards, const struct place *place)
{
    return path_within_any(place->real, &guards->unhidden);
}

static void hide_secret(struct workspace_guards *guards, const struct place *place)
{
    if (!is_unhidden(guards, place))
        guard_hide(guards->draft, place, &secret);
}

/* A link with a secret's name stands for its target, where the user shares that. */
static bool stands_for_secret(struct draft *draft, const struct place *place)
{
    return rule_of(draft, place->real).kind != NAME_TEMPLATE &&
           !strings_contain(&draft->notes->granted, place->real) &&
           mounts_is_shared(draft, place->real);
}

/* Adds it to the candidates, unless it is no secret whatever git says. */
static void examine_secret(struct workspace_guards *guards, const char *path, const char *texts)
{
    struct draft *draft = guards->draft;
    struct place place;
    if (draft->overflows ||
        names_on_way(draft->arena, workspace_relative(draft->workspace, path), NAME_VENDORED) ||
        !place_find(draft, path, &place) || !S_ISREG(place.status.st_mode) ||
        (place.links.count && !stands_for_secret(draft, &place)))
        return;
    if (is_unhidden(guards, &place) || strings_search(&guards->hidden_before, place.real) ||
        (texts && !secret_files_hold(draft->arena, place.real, texts)))
        return;
    if (workspace_relative(draft->workspace, place.real))
        PUSH(draft->arena, &guards->candidates, place);
    else
        hide_secret(guards, &place);
}

/* All at once, since each question costs a pass over git's index. */
static void hide_untracked(struct workspace_guards *guards)
{
    struct draft *draft = guards->draft;
    struct strings paths = {0};
    EACH (place, &guards->candidates)
        strings_add(draft->arena, &paths, place->real);
    const bool *tracked = vcs_find_tracked(draft, &guards->checkouts, &paths);
    struct templates templates = {.paths = &draft->notes->scan->marks.templates};
    for (size_t i = 0; i < paths.count; i++) {
        if (!tracked[i] &&
            secret_files_is_copy(draft->arena, draft->plan, &templates, paths.items[i])) {
            strings_add(draft->arena, &draft->template_copies, paths.items[i]);
            continue;
        }
        if (!tracked[i] || draft->settings->vcs == VCS_HIDDEN)
            hide_secret(guards, &guards->candidates.items[i]);
        if (!tracked[i])
            strings_add(draft->arena, &guards->held, paths.items[i]);
    }
}

/* Agents keep linked worktrees in their folders. What those hold gets guards of its own. */
static void protect(struct draft *draft, const char *path)
{
    static const struct guard guard = {.reason = "it makes the host run code",
                                       .remedy = "--allow-path"};
    struct place place;
    struct place inner;
    if (!place_find(draft, path, &place) || workspace_lies_in(draft->workspace, place.real))
        return;
    bool has_worktrees = S_ISDIR(place.status.st_mode) && !place.links.count &&
                         place_find(draft, path_join(draft->arena, path, "worktrees"), &inner) &&
                         !inner.links.count && S_ISDIR(inner.status.st_mode) &&
                         mounts_holder(draft, inner.real)->access == ACCESS_READ_WRITE;
    guard_protect(draft, &place, &guard);
    if (!has_worktrees)
        return;
    struct mount mount = mounts_bind(draft, &inner, ACCESS_READ_WRITE, "it holds worktrees");
    mount.is_guard = true;
    mounts_put(draft, mount);
}

/* The host never runs git on a task's repositories. */
static bool has_own_history(const struct draft *draft)
{
    return workspace_is_task(draft->settings) && draft->settings->vcs != VCS_HIDDEN;
}

static void lend_objects(struct draft *draft)
{
    const struct strings *objects = &draft->settings->task.objects;
    for (size_t i = 0; has_own_history(draft) && i < objects->count; i++) {
        struct place place;
        if (!place_find_on_host(draft->arena, objects->items[i], &place) || place.links.count)
            continue;
        struct mount mount =
            mounts_bind(draft, &place, ACCESS_READ_ONLY, "the project's git objects");
        mount.path = arena_format(draft->arena, PLAN_OBJECTS "/%zu", i);
        mounts_put(draft, mount);
    }
}

static void guard_vcs(struct workspace_guards *guards, const char *path)
{
    struct draft *draft = guards->draft;
    if (has_own_history(draft) || made_inside_is(draft, path)) {
        vcs_add_unguarded(draft, path, &guards->checkouts);
        return;
    }
    vcs_guard(draft, path, &guards->checkouts);
    if (!text_equal(path_parent(draft->arena, path), draft->workspace->files))
        strings_add(draft->arena, &guards->held, path);
}

static void guard_again(struct workspace_guards *guards, const char *path,
                        const struct strings *found)
{
    struct draft *draft = guards->draft;
    struct arena *arena = draft->arena;
    struct place place;
    if (!place_find(draft, path, &place) || place.links.count)
        return;
    if (rule_of(draft, path).kind == NAME_VCS) {
        if (!strings_search(found, path))
            guard_vcs(guards, path);
    } else if (S_ISREG(place.status.st_mode)) {
        hide_secret(guards, &place);
        strings_add(arena, &guards->held, path);
        strings_add(arena, &guards->hidden_before, path);
    }
}

static void find_unhidden(struct workspace_guards *guards)
{
    struct draft *draft = guards->draft;
    struct arena *arena = draft->arena;
    EACH (path, &draft->settings->unhide_paths) {
        struct place place;
        if (!place_find(draft, path->value, &place))
            continue;
        /* A command could have turned a link towards another secret, or the whole workspace. */
        if (!place_untrusted_link(draft, &place) ||
            (S_ISREG(place.status.st_mode) && rule_of(draft, place.real).kind != NAME_SECRET))
            strings_add(arena, &guards->unhidden, place.real);
        else
            DRAFT_WARN(draft,
                       "%s (%s) is a link that a sandbox can change; if you mean %s, name that",
                       place.named, draft_origin(path->origin), place.real);
    }
}

static void hide_closed(struct draft *draft, const char *path)
{
    const char *below = workspace_relative(draft->workspace, path);
    guard_hide_closed(draft, path);
    if (strlen(below) >= WALK_MAX_PATH)
        DRAFT_WARN(draft,
                   "the folders under %.60s... nest too deeply to be searched for secrets, and are "
                   "hidden past %d bytes of path; remove or move them on the host",
                   below, WALK_MAX_PATH);
}

bool workspace_guard(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct workspace_guards guards = {.draft = draft};
    struct held_back list;
    draft->notes->scan = scan_for_plan(draft);
    const struct walk_result *walked = &draft->notes->scan->walked;
    struct strings found = {0};
    strings_add_all(arena, &found, &walked->found);
    strings_sort(&found);
    if (strings_contain(&walked->closed, draft->workspace->files))
        return error_set(draft->error, "cannot read the workspace %s; check its permissions",
                         draft->workspace->files);
    if (!held_back_load(draft, &list))
        return false;
    find_unhidden(&guards);
    EACH (path, &walked->closed)
        hide_closed(draft, *path);

    /* Version control first, since it says which files are no secret. */
    if (!workspace_is_task(draft->settings))
        vcs_start(draft, &guards.checkouts);
    lend_objects(draft);
    EACH (path, &found) {
        enum name_kind kind = rule_of(draft, *path).kind;
        if (kind == NAME_VCS)
            guard_vcs(&guards, *path);
        else if (kind == NAME_PROTECTED)
            protect(draft, *path);
    }
    EACH (path, &list.paths)
        guard_again(&guards, *path, &found);
    EACH (path, &found) {
        struct name_rule rule = rule_of(draft, *path);
        if (rule.kind == NAME_SECRET)
            examine_secret(&guards, *path, rule.detail);
    }
    hide_untracked(&guards);
    held_back_store(draft, &list, &guards.held);
    return true;
}

void workspace_guard_copies(struct draft *draft)
{
    struct templates templates = {.paths = &draft->notes->scan->marks.templates};
    struct place place;
    EACH (path, &draft->template_copies)
        if (draft->notes->denied.count &&
            !secret_files_is_copy(draft->arena, draft->plan, &templates, *path) &&
            place_find(draft, *path, &place))
            guard_hide(draft, &place, &secret);
}

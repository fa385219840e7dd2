/* The paths that the user denied, which beat every grant. */
#include "base/path.h"
#include "base/stalled.h"
#include "policy/plan/guard.h"
#include "policy/plan/near_miss.h"

/* A mount of something in the denied folder would show that part again. */
static void drop_mounts_of(struct draft *draft, const char *denied)
{
    struct strings names = mounts_names_of(draft->arena, draft->plan, denied);
    struct strings dropped = {0};
    /* A copy that is the workspace may be kept in a folder that is denied. */
    bool in_workspace = workspace_relative(draft->workspace, denied) != NULL;
    EACH (name, &names) {
        struct strings paths = mounts_under(draft, *name);
        EACH (path, &paths) {
            const struct mount *mount = plan_mount_of(draft->plan, *path);
            if (mounts_shows_host(mount) && path_within(mount->source, denied) &&
                !text_equal(mount->source, denied) &&
                (in_workspace || !workspace_relative(draft->workspace, mount->source)))
                strings_add(draft->arena, &dropped, *path);
        }
    }
    EACH (top, &dropped) {
        struct strings paths = mounts_under(draft, *top);
        EACH (path, &paths)
            mounts_remove(draft, *path);
    }
}

static bool check_stalled(struct draft *draft, const char *path, const char *reason)
{
    const struct stalled_mount *mount = stalled_on_way(path);
    if (!mount || guard_can_hide_stalled(draft) || !guard_is_visible(draft, mount->path))
        return true;
    return error_set(draft->error,
                     "%s cannot hide what is %s in %s, since that mount %s; mount it again, remove "
                     "it with umount -l or fusermount -uz, or use --backend native",
                     draft->plan->target.backend, reason, mount->path, mount->state);
}

static bool deny(struct draft *draft, const char *path, const struct setting *rule)
{
    struct arena *arena = draft->arena;
    struct guard guard = {
        .reason = arena_format(arena, "denied by %s", draft_origin(rule->origin)),
        .stand_in = "# Hidden by qodersbx: --deny-path or a setting names it, and --unhide does "
                    "not apply.\n",
        .pins = true};
    struct place place;
    if (!place_find(draft, path, &place))
        return check_stalled(draft, path, guard.reason);
    if (workspace_lies_in(draft->workspace, place.real))
        return error_set(draft->error,
                         "%s is %s, and the workspace lies in it; deny the paths beside the "
                         "workspace instead",
                         place.named, guard.reason);
    drop_mounts_of(draft, place.real);
    guard_hide(draft, &place, &guard);
    PUSH(
        arena, &draft->notes->denied,
        (struct setting){workspace_to_identity(arena, draft->workspace, place.real), guard.reason});
    return true;
}

static struct patterns patterns_of(struct arena *arena, const struct setting_list *rules)
{
    struct patterns patterns = {0};
    EACH (rule, rules)
        PUSH(arena, &patterns, (struct pattern){rule->value, NULL});
    return patterns;
}

static void protect_matches(struct draft *draft)
{
    const struct setting_list *rules = &draft->settings->protect_paths;
    struct patterns patterns = patterns_of(draft->arena, rules);
    struct pattern_matches matches = pattern_find(draft, &patterns);
    EACH (match, &matches) {
        struct guard guard = {.reason = arena_format(draft->arena, "edits are denied by %s",
                                                     rules->items[match->pattern].origin),
                              .remedy = "--allow-path",
                              .pins = true};
        struct place place;
        if (!place_find(draft, match->path, &place))
            continue;
        guard_protect(draft, &place, &guard);
        strings_add(draft->arena, &draft->uneditable, place.real);
    }
}

bool deny_guard(struct draft *draft)
{
    const struct setting_list *rules = &draft->settings->deny_paths;
    struct near_misses misses = {.patterns = patterns_of(draft->arena, rules)};
    protect_matches(draft);
    EACH (rule, rules)
        near_miss_add(draft, &misses, rule);
    struct pattern_matches matches = pattern_find(draft, &misses.patterns);
    EACH (match, &matches)
        if (match->pattern < rules->count &&
            !deny(draft, match->path, &rules->items[match->pattern]))
            return false;
    near_miss_report(draft, &misses, &matches);
    return true;
}

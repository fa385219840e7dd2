/* The paths that the user denied, which beat every grant. */
#include "plan/guard.h"
#include "plan/pattern.h"
#include "util/path.h"

/* A mount of something in the denied folder would show that part again. */
static void drop_mounts_of(struct draft *draft, const char *denied)
{
    struct strings names = mounts_names_of(draft->arena, draft->plan, denied);
    struct strings dropped = {0};
    EACH (name, &names) {
        struct strings paths = mounts_under(draft, *name);
        EACH (path, &paths) {
            const struct mount *mount = plan_mount_of(draft->plan, *path);
            if (mounts_shows_host(mount) && path_within(mount->source, denied) &&
                !text_equal(mount->source, denied))
                strings_add(draft->arena, &dropped, *path);
        }
    }
    EACH (top, &dropped) {
        struct strings paths = mounts_under(draft, *top);
        EACH (path, &paths)
            mounts_remove(draft, *path);
    }
}

bool deny_guard(struct draft *draft)
{
    struct arena *arena = draft->arena;
    const struct setting_list *rules = &draft->settings->deny_paths;
    struct strings patterns = {0};
    EACH (rule, rules)
        strings_add(arena, &patterns, rule->value);
    struct pattern_matches matches = pattern_find(draft, &patterns);
    EACH (match, &matches) {
        const struct setting *rule = &rules->items[match->pattern];
        struct guard guard = {
            .reason = arena_format(arena, "denied by %s", rule->origin ? rule->origin : "settings"),
            .stand_in =
                "# Hidden by qodersbx: --deny-path names it, and --unhide does not apply.\n",
            .pins = true};
        struct place place;
        if (!place_find(arena, match->path, &place))
            continue;
        if (path_within(draft->settings->workspace, place.real))
            return error_set(draft->error,
                             "%s is %s, and the workspace lies in it; deny the paths beside the "
                             "workspace instead",
                             place.named, guard.reason);
        drop_mounts_of(draft, place.real);
        guard_hide(draft, &place, &guard);
        PUSH(arena, &draft->notes->denied, (struct setting){place.real, guard.reason});
    }
    return true;
}

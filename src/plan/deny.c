/* The paths that the user denied, which beat every grant. */
#include "plan/guard.h"
#include "plan/pattern.h"
#include "util/path.h"

/* A mount of something in the denied folder would show that part again. */
static void drop_mounts_of(struct draft *draft, const char *denied)
{
    struct strings dropped = {0};
    EACH (mount, &draft->plan->mounts)
        if (mounts_shows_host(mount) && path_within(mount->source, denied) &&
            !text_equal(mount->source, denied))
            strings_add(draft->arena, &dropped, mount->path);
    for (size_t i = draft->plan->mounts.count; i > 0; i--)
        if (path_within_any(draft->plan->mounts.items[i - 1].path, &dropped))
            mounts_remove(draft, i - 1);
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

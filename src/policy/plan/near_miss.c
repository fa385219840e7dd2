#include "policy/plan/near_miss.h"

#include "base/path.h"
#include "policy/plan/guard.h"
#include "policy/plan/loose_name.h"
#include "policy/plan/pattern_tree.h"

#include <string.h>

enum { MAX_NAMED = 3, MAX_LINES = 10 };

/* Cuts off the leading parts that are plain names of what exists. The rest is "" if all are. */
static struct pattern split(struct draft *draft, const char *text)
{
    struct arena *arena = draft->arena;
    const char *real = "/";
    const char *rest = text + strspn(text, "/");
    while (*rest) {
        size_t length = strcspn(rest, "/");
        const char *name = pattern_tree_name(arena, arena_copy_bytes(arena, rest, length));
        struct place place;
        if (!name || !place_find(draft, path_join(arena, real, name), &place))
            break;
        real = place.real;
        rest += length + strspn(rest + length, "/");
    }
    return (struct pattern){arena_copy_bytes(arena, text, (size_t)(rest - text)), rest};
}

static void add_reading(struct draft *draft, struct near_misses *misses, const struct setting *rule,
                        const char *start, const char *rest)
{
    struct arena *arena = draft->arena;
    const char *loose = loose_name_form(arena, rest);
    /* Behind a space or a quotation mark, these were taken for a folder of the workspace. */
    if (*loose == '/')
        start = "/";
    if (text_starts_with(loose, "~/")) {
        start = draft->settings->home;
        loose++;
    }
    for (; text_starts_with(loose, "../"); loose += strlen("../"))
        start = path_parent(arena, path_clean(arena, start));
    PUSH(arena, &misses->patterns, (struct pattern){start, path_clean(arena, loose)});
    PUSH(arena, &misses->rules, rule);
}

/* A shell expands "{a,b}", and a pattern does not. */
static void add_choices(struct draft *draft, struct near_misses *misses, const struct setting *rule,
                        struct pattern parts)
{
    const char *open = strchr(parts.loose, '{');
    const char *close = open ? strchr(open, '}') : NULL;
    if (!close)
        return;
    struct strings choices = text_split(
        draft->arena, arena_copy_bytes(draft->arena, open + 1, (size_t)(close - open - 1)), ",");
    EACH (choice, &choices)
        add_reading(draft, misses, rule, parts.text,
                    arena_format(draft->arena, "%.*s%s%s", (int)(open - parts.loose), parts.loose,
                                 *choice, close + 1));
}

void near_miss_add(struct draft *draft, struct near_misses *misses, const struct setting *rule)
{
    struct pattern parts = split(draft, rule->value);
    if (!*parts.loose)
        return;
    struct error error;
    if (!loose_name_prepare(parts.loose, &error))
        DRAFT_WARN(draft, "cannot look for other Unicode forms of the denied path %s: %s",
                   rule->value, error.text);
    add_reading(draft, misses, rule, parts.text, parts.loose);
    add_choices(draft, misses, rule, parts);
    if (strchr(parts.loose, '\\')) {
        char *slashed = text_exchange(arena_copy(draft->arena, parts.loose), '\\', '/');
        add_reading(draft, misses, rule, parts.text, slashed);
    }
}

static const char *visible_name(struct draft *draft, const char *path)
{
    struct place place;
    if (!place_find(draft, path, &place) || !guard_is_visible(draft, place.real) ||
        workspace_lies_in(draft->workspace, place.real))
        return NULL;
    return arena_format(draft->arena, "\"%s\"", workspace_short_name(draft->workspace, path));
}

void near_miss_report(struct draft *draft, const struct near_misses *misses,
                      const struct pattern_matches *matches)
{
    struct arena *arena = draft->arena;
    const struct setting_list *rules = &draft->settings->deny_paths;
    struct strings *missed = arena_alloc(arena, rules->count * sizeof *missed);
    struct map named = {0};
    EACH (match, matches) {
        const char *name = match->pattern < rules->count ? NULL : visible_name(draft, match->path);
        if (name && map_add(arena, &named, name))
            strings_add(arena,
                        &missed[misses->rules.items[match->pattern - rules->count] - rules->items],
                        name);
    }
    size_t lines = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const struct setting *rule = &rules->items[i];
        if (missed[i].count && lines++ < MAX_LINES)
            DRAFT_WARN(draft,
                       "the denied path \"%s\" (%s) does not match %s, which can still be read; "
                       "look for a difference in spaces, quotes, backslashes, braces, letter case "
                       "or the Unicode form of accents, or copy the name from here",
                       rule->value, draft_origin(rule->origin),
                       explain_some(arena, missed[i], MAX_NAMED));
    }
    if (lines > MAX_LINES)
        DRAFT_WARN(draft, "%zu more denied paths miss a file in the same way", lines - MAX_LINES);
}

#include "policy/gate/rule_match.h"

#include "policy/checker/value.h"
#include "policy/gate/rule_words.h"
#include "policy/managed/managed.h"
#include "policy/settings/load.h"
#include "policy/settings/network_mode.h"
#include "policy/settings/reader.h"

#include <string.h>

struct rule_search {
    struct arena *arena;
    const struct verdict *verdict;
    const struct strings *sole;
    struct strings programs; /* sorted */
    bool programs_are_known;
    struct rule_matches matches;
};

bool rule_match_has_rules(const struct settings *settings)
{
    return settings->commands.rules.count || managed_requires_rules(&settings->managed);
}

struct setting_list rule_match_all_rules(struct arena *arena, const struct settings *settings)
{
    struct setting_list all = {0};
    EACH (file, &settings->managed)
        layer_add_items(arena, &all, &file->required[REQUIRE_RULES].items);
    layer_add_items(arena, &all, &settings->commands.rules);
    return all;
}

static const char *show(struct arena *arena, const struct strings *command)
{
    struct strings words = {0};
    EACH (word, command)
        strings_add(arena, &words,
                    value_is_exact(*word) ? text_quote(arena, *word) : value_show(arena, *word));
    return strings_join(arena, &words, " ");
}

/* What was not read to its end may hold any command. */
static bool find_restricted(struct rule_search *search, const struct strings *words,
                            struct rule_match *match)
{
    const struct strings *possible = NULL;
    EACH (call, &search->verdict->calls) {
        enum word_fit fit = rule_words_fit(words, call, false);
        if (fit == FIT_CERTAIN) {
            match->command = show(search->arena, call);
            match->is_certain = true;
            return true;
        }
        if (fit == FIT_POSSIBLE && !possible)
            possible = call;
    }
    match->command = possible ? show(search->arena, possible) : NULL;
    return possible || search->verdict->is_cut_short;
}

static void try_rule(struct rule_search *search, const struct setting *item)
{
    struct rule_match match = {.item = item, .rule = command_rule_open(search->arena, item)};
    struct strings words = command_rule_words(search->arena, &match.rule);
    if (search->sole->count && rule_words_fit(&words, search->sole, true)) {
        match.command = show(search->arena, search->sole);
        match.is_certain = true;
    } else if (match.rule.action > ACTION_ALLOW && find_restricted(search, &words, &match)) {
        match.rule.with = NULL;
    } else {
        return;
    }
    struct rule_matches *matches = &search->matches;
    PUSH(search->arena, matches, match);
    struct rule_match *first = matches->items;
    if (match.rule.action > first->rule.action ||
        (match.rule.action == first->rule.action && match.is_certain && !first->is_certain)) {
        matches->items[matches->count - 1] = *first;
        *first = match;
    }
}

static void try_rules(struct rule_search *search, const struct setting_list *rules)
{
    EACH (item, rules)
        if (!search->programs_are_known || command_rule_may_concern(item, &search->programs))
            try_rule(search, item);
}

struct rule_matches rule_match_find(struct arena *arena, const struct settings *settings,
                                    const struct verdict *verdict, const struct strings *sole)
{
    struct rule_search search = {arena, verdict, sole,
                                 .programs_are_known = !verdict->is_cut_short};
    if (sole->count)
        strings_add(arena, &search.programs, sole->items[0]);
    EACH (call, &verdict->calls) {
        strings_add(arena, &search.programs, call->items[0]);
        search.programs_are_known &= value_is_exact(call->items[0]);
    }
    strings_sort(&search.programs);
    EACH (file, &settings->managed)
        try_rules(&search, &file->required[REQUIRE_RULES].items);
    try_rules(&search, &settings->commands.rules);
    return search.matches;
}

const char *rule_match_tell(struct arena *arena, const struct rule_match *match)
{
    const struct command_rule *rule = &match->rule;
    const char *start = !match->command ? "the command cannot be read to its end (qodersbx check "
                                          "says why), so it may match"
                        : match->is_certain
                            ? arena_format(arena, "%.300s matches", match->command)
                            : arena_format(arena,
                                           "%.300s has words that are not known yet, and "
                                           "may match",
                                           match->command);
    return arena_format(arena, "%s the %s rule \"%.200s\" in %s%s%.1000s", start,
                        command_rule_action_name(rule->action) ?: "with", rule->match, rule->origin,
                        rule->reason ? ": " : "", rule->reason ?: "");
}

/* A rule adds to all files, as an option does. What was typed for this very run has the last word.
 */
static void yield_to_options(const struct layer *asked, struct layer *with)
{
    EACH_KEY (id) {
        bool opens_network = id == KEY_ALLOW_DOMAINS || id == KEY_HOST_PORTS || id == KEY_PUBLISH;
        if (opens_network ? network_mode_overrules_preset(asked, RANK_FLAGS)
                          : keys[id].shape == SHAPE_SINGLE && asked->values[id].rank >= RANK_FLAGS)
            with->values[id] = (struct value){0};
    }
}

bool rule_match_add_with(struct arena *arena, const struct settings *settings,
                         const struct command_rule *rule, struct layer_list *layers,
                         struct error *error)
{
    const char *origin =
        arena_format(arena, "the rule \"%.200s\" in %s", rule->match, rule->origin);
    struct layer *layer = layer_new(arena, RANK_FLAGS, origin);
    const struct json *with = json_parse(arena, rule->with, strlen(rule->with), error);
    if (!with || !reader_read_with(arena, with, layer, error))
        return error_wrap(error, "%s", origin);
    yield_to_options(settings->asked, layer);
    PUSH(arena, layers, layer);
    return true;
}

bool rule_match_widen(struct arena *arena, const struct settings **settings, const char *script,
                      const struct strings *words, struct error *error)
{
    if (!rule_match_has_rules(*settings) || !(*settings)->asked)
        return true;
    struct strings sole = judge_sole_command(arena, SHELL_BASH, script, words);
    struct rule_matches matches = rule_match_find(arena, *settings, &(struct verdict){0}, &sole);
    struct layer_list layers = {0};
    EACH (match, &matches)
        if (match->rule.with &&
            !rule_match_add_with(arena, *settings, &match->rule, &layers, error))
            return false;
    if (!layers.count)
        return true;
    struct settings *wider = arena_alloc(arena, sizeof *wider);
    if (!load_widen(arena, *settings, &layers, wider, error))
        return false;
    *settings = wider;
    return true;
}

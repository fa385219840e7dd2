/* Which command rules apply to a command line. */
#pragma once

#include "policy/checker/judge.h"
#include "policy/settings/command_rule.h"
#include "policy/settings/layer.h"

struct rule_match {
    const struct setting *item;
    struct command_rule rule;
    const char *command; /* the one that it matched, as people read it; NULL: it does not parse */
    bool is_certain;
};

struct rule_matches {
    VECTOR(struct rule_match);
};

bool rule_match_has_rules(const struct settings *settings);
/* The managed policy's, then the user's. */
struct setting_list rule_match_all_rules(struct arena *arena, const struct settings *settings);
/* The strictest first. `verdict` comes from a context that `keeps_calls`. `sole` is from
 * judge_sole_command(); if it is empty, no rule allows or grants anything. */
struct rule_matches rule_match_find(struct arena *arena, const struct settings *settings,
                                    const struct verdict *verdict, const struct strings *sole);
/* 'git push origin matches the rule "git push *" in FILE: REASON'. Not redacted. */
const char *rule_match_tell(struct arena *arena, const struct rule_match *match);
/* Adds the layer of a rule that has a "with", for load_widen(). */
bool rule_match_add_with(struct arena *arena, const struct settings *settings,
                         const struct command_rule *rule, struct layer_list *layers,
                         struct error *error);
/* Puts settings with each "with" that applies to the command in the place of `*settings`.
 * Leaves them as they are if none does. */
bool rule_match_widen(struct arena *arena, const struct settings **settings, const char *script,
                      const struct strings *words, struct error *error);

/* A command rule. Settings hold each as one text, so that it is merged, trusted and stored as any
 * item of a list is. */
#pragma once

#include "formats/json.h"
#include "policy/settings/settings.h"

#define COMMAND_RULE_STAR "\x15" /* in a rule's words, for a star that was not quoted */
enum { COMMAND_RULE_MAX_WORDS = 60 };

/* From the least strict. */
enum rule_action { ACTION_NONE, ACTION_ALLOW, ACTION_ASK, ACTION_DENY };

struct command_rule {
    const char *match;
    enum rule_action action;
    const char *reason; /* or NULL, as is the next */
    const char *with;   /* a JSON object */
    const char *origin;
};

/* Checks all but the content of "with". NULL on an error, which names no place. */
const char *command_rule_read(struct arena *arena, const struct json *json, struct error *error);
struct command_rule command_rule_open(struct arena *arena, const struct setting *item);
/* False only if the rule is plainly about another program. Cheap, since there may be thousands. */
bool command_rule_may_concern(const struct setting *item, const struct strings *programs);
/* The first is the program's base name. */
struct strings command_rule_words(struct arena *arena, const struct command_rule *rule);
/* Leaves what only restricts. False if anything else was there. */
bool command_rule_restrict(struct arena *arena, struct setting_list *rules);

/* NULL for ACTION_NONE. */
const char *command_rule_action_name(enum rule_action action);
/* deny "git push *": REASON */
const char *command_rule_show(struct arena *arena, const struct setting *item);
struct json *command_rule_json(struct arena *arena, const struct setting *item);

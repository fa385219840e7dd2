#include "policy/settings/command_rule.h"

#include "base/line.h"
#include "base/path.h"

#include <ctype.h>
#include <string.h>

/* The text is the match, the action, the reason and "with", each on a line. */
enum { FIELD_MATCH, FIELD_ACTION, FIELD_REASON, FIELD_WITH, FIELD_COUNT };

static const char *const actions[] = {
    [ACTION_ALLOW] = "allow", [ACTION_ASK] = "ask", [ACTION_DENY] = "deny"};

const char *command_rule_action_name(enum rule_action action)
{
    return actions[action];
}

static enum rule_action action_of(const char *name)
{
    enum rule_action action = ACTION_DENY;
    while (action && strcasecmp(actions[action], name) != 0)
        action--;
    return action;
}

static const char *join(struct arena *arena, const char *const fields[FIELD_COUNT])
{
    size_t size = 0;
    for (size_t i = 0; i < FIELD_COUNT; i++)
        size += strlen(fields[i] ?: "") + 1;
    char *text = arena_alloc(arena, size);
    char *end = text;
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        char *start = end;
        end = stpcpy(end, fields[i] ?: "");
        while ((start = strchr(start, '\n')))
            *start = ' ';
        *end++ = i == FIELD_WITH ? '\0' : '\n';
    }
    return text;
}

/* Pasted from a page or a terminal, such a rule would look right and never match. */
static bool has_unseen_character(struct arena *arena, const char *match)
{
    while (isprint((unsigned char)*match))
        match++;
    struct strings parts = text_split(arena, match, "\t\r\n");
    EACH (part, &parts)
        if (strstr(*part, "\u00a0") || !text_equal(line_printable(arena, *part), *part))
            return true;
    return false;
}

static bool check_match(struct arena *arena, const char *match, struct error *error)
{
    struct strings words = {0};
    if (!match || !match[strspn(match, " \t\r\n")])
        return error_set(error, "a rule needs a \"match\", such as \"git push *\"");
    if (has_unseen_character(arena, match))
        return error_set(error,
                         "\"%.80s\" holds a no-break space or an invisible character; type it anew",
                         match);
    if (!strpbrk(match, "'\"\\" TEXT_SHELL_OPERATORS) && strlen(match) < COMMAND_RULE_MAX_WORDS)
        return true;
    if (!text_unquote(arena, match, *COMMAND_RULE_STAR, &words))
        return error_set(error,
                         "\"%.80s\" can never match; write the words of one command, as in "
                         "\"git push *\", with any of %s in closed quotes",
                         match, TEXT_SHELL_OPERATORS);
    return words.count <= COMMAND_RULE_MAX_WORDS ||
           error_set(error, "a match has at most %d words", COMMAND_RULE_MAX_WORDS);
}

static bool read_field(struct arena *arena, const struct json *member,
                       const char *fields[FIELD_COUNT], struct error *error)
{
    static const char *const names[FIELD_COUNT] = {"match", "action", "reason", "with"};
    size_t at = 0;
    while (at < FIELD_COUNT && strcmp(names[at], member->key) != 0)
        at++;
    if (at == FIELD_COUNT)
        return error_set(error, "a rule holds match, action, reason and with, and no \"%.80s\"",
                         member->key);
    if (fields[at])
        return error_set(error, "\"%s\" is repeated; keep one", names[at]);
    if (member->type == JSON_NULL)
        return true;
    if (at != FIELD_WITH) {
        fields[at] = json_text(member);
        return (fields[at] && strlen(fields[at]) == member->length) ||
               error_set(error, "\"%s\" must be a string, with no NUL", names[at]);
    }
    AUTO_BUFFER struct buffer text = {0};
    json_write(member, JSON_ONE_LINE, &text);
    fields[at] = text_trim(arena, buffer_text(&text));
    return member->type == JSON_OBJECT || error_set(error, "\"with\" must be an object");
}

static bool read_fields(struct arena *arena, const struct json *json,
                        const char *fields[FIELD_COUNT], struct error *error)
{
    if (json->type != JSON_OBJECT)
        return error_set(error, "expected a rule, such as {\"match\": \"git push *\", \"action\": "
                                "\"deny\"}");
    JSON_EACH (member, json)
        if (!read_field(arena, member, fields, error))
            return false;
    const char *action = fields[FIELD_ACTION];
    if (action && !action_of(action))
        return error_set(error, "\"%.80s\" is not an action; choose deny, ask or allow", action);
    if (!action && !fields[FIELD_WITH])
        return error_set(error, "a rule needs an \"action\" or a \"with\"");
    return check_match(arena, fields[FIELD_MATCH], error);
}

const char *command_rule_read(struct arena *arena, const struct json *json, struct error *error)
{
    const char *fields[FIELD_COUNT] = {0};
    return read_fields(arena, json, fields, error) ? join(arena, fields) : NULL;
}

struct command_rule command_rule_open(struct arena *arena, const struct setting *item)
{
    char *rest = arena_copy(arena, item->value);
    const char *fields[FIELD_COUNT];
    for (size_t i = 0; i < FIELD_COUNT; i++)
        fields[i] = strsep(&rest, "\n") ?: "";
    return (struct command_rule){.match = fields[FIELD_MATCH],
                                 .action = action_of(fields[FIELD_ACTION]),
                                 .reason = *fields[FIELD_REASON] ? fields[FIELD_REASON] : NULL,
                                 .with = *fields[FIELD_WITH] ? fields[FIELD_WITH] : NULL,
                                 .origin = item->origin};
}

bool command_rule_may_concern(const struct setting *item, const struct strings *programs)
{
    size_t length = strcspn(item->value, " \t\r\n'\"\\*/");
    char name[64];
    if (!length || length >= sizeof name || !strchr(" \t\r\n", item->value[length]))
        return true;
    *(char *)mempcpy(name, item->value, length) = '\0';
    return strings_search(programs, name);
}

struct strings command_rule_words(struct arena *arena, const struct command_rule *rule)
{
    struct strings words = {0};
    text_unquote(arena, rule->match, *COMMAND_RULE_STAR, &words);
    if (words.count)
        words.items[0] = path_name(words.items[0]);
    return words;
}

bool command_rule_restrict(struct arena *arena, struct setting_list *rules)
{
    struct setting_list kept = {0};
    bool is_whole = true;
    EACH (item, rules) {
        struct command_rule rule = command_rule_open(arena, item);
        const char *fields[FIELD_COUNT] = {rule.match, actions[rule.action], rule.reason};
        is_whole = is_whole && rule.action > ACTION_ALLOW && !rule.with;
        if (rule.action > ACTION_ALLOW)
            PUSH(arena, &kept, (struct setting){join(arena, fields), item->origin});
    }
    *rules = kept;
    return is_whole;
}

const char *command_rule_show(struct arena *arena, const struct setting *item)
{
    struct command_rule rule = command_rule_open(arena, item);
    return arena_format(arena, "%s%s\"%s\"%s%s%s%s", actions[rule.action] ?: "",
                        rule.action ? " " : "", rule.match, rule.with ? " with " : "",
                        rule.with ?: "", rule.reason ? ": " : "", rule.reason ?: "");
}

struct json *command_rule_json(struct arena *arena, const struct setting *item)
{
    struct command_rule rule = command_rule_open(arena, item);
    struct json *json = json_new(arena, JSON_OBJECT);
    struct error ignored;
    struct json *with =
        rule.with ? json_parse(arena, rule.with, strlen(rule.with), &ignored) : NULL;
    json_put_text(arena, json, "match", rule.match);
    json_put_text(arena, json, "action", actions[rule.action]);
    json_put_text(arena, json, "reason", rule.reason);
    json_put(json, "with", with ? with : json_new(arena, JSON_NULL));
    json_put_text(arena, json, "file", rule.origin);
    return json;
}

#include "policy/checker/rules/args.h"

#include "base/path.h"
#include "policy/checker/disk.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/target.h"

#include <string.h>

struct arg_reader {
    struct judge *judge;
    const struct call *call;
    const char *valued;
    const char *also_valued;
    size_t next;
    struct args args;
};

static bool abbreviates(const char *name, const char *list)
{
    if (!list || name[1] != '-' || !name[2] || strchr(name, ' '))
        return false;
    for (const char *at = list; (at = strstr(at, name)); at++)
        if (at == list || at[-1] == ' ')
            return true;
    return false;
}

bool args_is(const struct argument *option, const char *list)
{
    return value_listed(option->name, list) || abbreviates(option->name, list);
}

static bool takes_value(const struct arg_reader *reader, const char *name)
{
    return value_listed(name, reader->valued) || value_listed(name, reader->also_valued);
}

static const char *take_value(struct arg_reader *reader)
{
    if (reader->next >= reader->call->count)
        return "";
    const char *value = reader->call->words[reader->next++];
    if (value_has(value, MARK_WORDS MARK_DOWNLOAD MARKS_WILD))
        strings_add(reader->judge->arena, &reader->args.unsure, value);
    return value;
}

static void read_long(struct arg_reader *reader, const char *word)
{
    const char *sign = strchr(word, '=');
    const struct call *call = reader->call;
    struct argument option = {word, NULL};
    if (sign) {
        option.name = arena_copy_bytes(reader->judge->arena, word, (size_t)(sign - word));
        option.value = sign + 1;
    } else if (takes_value(reader, word) ||
               /* It may be a whole option of its own, so it is not let hide the next one. */
               ((abbreviates(word, reader->valued) || abbreviates(word, reader->also_valued)) &&
                reader->next < call->count && *call->words[reader->next] != '-')) {
        option.value = take_value(reader);
    }
    if (!value_is_exact(option.name) || value_has(word, MARK_WORDS MARK_DOWNLOAD))
        strings_add(reader->judge->arena, &reader->args.unsure, MARK_WORDS);
    PUSH(reader->judge->arena, &reader->args.options, option);
}

static void read_cluster(struct arg_reader *reader, const char *word)
{
    struct arena *arena = reader->judge->arena;
    bool unsure = value_has(word, MARK_WORDS MARK_DOWNLOAD);
    for (const char *at = word + 1; *at && judge_spend(reader->judge, 4); at++) {
        struct argument option = {arena_copy(arena, (const char[]){'-', *at, '\0'}), NULL};
        if (takes_value(reader, option.name))
            option.value = at[1] ? at + 1 : take_value(reader);
        else if (takes_value(reader, (const char[]){'-', *at, '=', '\0'}))
            option.value = at + 1;
        unsure |= value_has(option.name, MARKS_UNKNOWN MARKS_WILD);
        PUSH(arena, &reader->args.options, option);
        if (option.value)
            break;
    }
    if (unsure)
        strings_add(arena, &reader->args.unsure, MARK_WORDS);
}

static struct args parse(struct arg_reader reader, bool leading)
{
    struct arena *arena = reader.judge->arena;
    struct args *args = &reader.args;
    bool ended = false;
    bool may_be_value = false; /* the last option may have taken what follows, unknown to us */
    for (reader.next = 1; reader.next < reader.call->count && judge_spend(reader.judge, 4);) {
        const char *word = reader.call->words[reader.next++];
        if (ended || *word != '-' || !word[1]) {
            if (ended ? may_be_value && *word == '-' : !value_is_exact(word))
                strings_add(arena, &args->unsure, ended ? MARK_WORDS : word);
            strings_add(arena, &args->operands, word);
            may_be_value &= ended;
            ended |= leading;
        } else if (text_equal(word, "--")) {
            ended = args->has_dashes = true;
            args->before_dashes = args->operands.count;
            may_be_value &= !leading;
        } else {
            (word[1] == '-' ? read_long : read_cluster)(&reader, word);
            may_be_value =
                args->options.count && !args->options.items[args->options.count - 1].value;
        }
    }
    /* Rules go through the options once for each operand. */
    if (!judge_spend(reader.judge, args->options.count * args->operands.count))
        *args = (struct args){0};
    return *args;
}

struct args args_parse_leading(struct judge *judge, const struct call *call, const char *valued)
{
    return parse((struct arg_reader){.judge = judge, .call = call, .valued = valued}, true);
}

struct args args_read(struct judge *judge, const struct call *call)
{
    const struct rule *rule = call->rule;
    struct arg_reader reader = {
        .judge = judge, .call = call, .valued = rule->valued, .also_valued = rule->writes};
    struct args args = parse(reader, rule->traits & RULE_LEADING);
    EACH (option, &args.options) {
        if (args_is(option, rule->unsafe))
            report_unknown(judge, "option", "is not read-only with %s", option->name);
        if (args_is(option, rule->writes) && !text_equal(option->value, "-"))
            target_judge(judge, option->value ? option->value : "", ACTION_OVERWRITE);
    }
    if ((rule->unsafe || rule->writes) && !(rule->traits & RULE_CHANGES))
        args_check_unsure(judge, &args);
    return args;
}

bool args_has(const struct args *args, const char *list)
{
    EACH (option, &args->options)
        if (args_is(option, list))
            return true;
    return false;
}

bool args_has_word(const struct call *call, const char *list)
{
    for (size_t i = 1; i < call->count; i++)
        if (value_listed(call->words[i], list))
            return true;
    return false;
}

const char *args_value(const struct args *args, const char *list)
{
    const char *value = NULL;
    EACH (option, &args->options)
        if (args_is(option, list))
            value = option->value;
    return value;
}

const char *args_other(const struct args *args, const char *list)
{
    EACH (option, &args->options)
        if (!value_listed(option->name, list))
            return option->name;
    return NULL;
}

const char *args_operand(const struct args *args, size_t index)
{
    return index < args->operands.count ? args->operands.items[index] : "";
}

/* A file can be named like an option, and a leading wildcard would pass it as one. */
static bool matches_an_option(struct judge *judge, const char *word)
{
    struct strings matches;
    size_t length = strcspn(word, "/");
    const char *name = arena_copy_bytes(judge->arena, word, length);
    if (value_has(name, MARK_SOME MARK_DEEP MARK_NUMBER))
        name = "-" MARK_STAR;
    else if (*name == *MARK_STAR)
        name = arena_format(judge->arena, "-%s", name);
    if (!disk_glob(judge, target_path(judge, name), &matches))
        return true;
    EACH (match, &matches)
        if (*path_name(*match) == '-')
            return true;
    return false;
}

void args_check_word(struct judge *judge, const char *word)
{
    if (*word == *MARK_UNKNOWN || value_has(word, MARK_WORDS MARK_DOWNLOAD))
        report_unknown(judge, "unknown-argument", "is given unknown text, which may be an option");
    else if (*word && strchr(MARKS_WILD, *word) && matches_an_option(judge, word))
        report_unknown(judge, "unknown-argument", "may get a file's name as an option from %s",
                       word);
}

void args_check_unsure(struct judge *judge, const struct args *args)
{
    EACH (word, &args->unsure)
        args_check_word(judge, *word);
}

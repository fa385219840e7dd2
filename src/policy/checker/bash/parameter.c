/* Expands $name and ${...}. */
#include "base/path.h"
#include "policy/checker/bash/bash.h"
#include "policy/checker/bash/parser.h"
#include "policy/checker/disk.h"
#include "policy/checker/eval.h"
#include "policy/checker/scope.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static struct strings one(struct judge *judge, const char *value)
{
    struct strings items = {0};
    if (value)
        strings_add(judge->arena, &items, value);
    return items;
}

/* Whether each item is one element, so that they can be counted. */
static bool is_countable(struct judge *judge, const struct strings *items)
{
    EACH (item, items)
        if (!judge_spend(judge, 1) || value_has(*item, MARK_WORDS MARK_DOWNLOAD MARKS_WILD))
            return false;
    return true;
}

/* Zero is the first. */
static const char *element(struct judge *judge, const struct strings *items, long long index)
{
    if (index < 0)
        index += (long long)items->count;
    if (index && !is_countable(judge, items))
        return items->count == 1 && *items->items[0] != *MARK_WORDS ? items->items[0]
                                                                    : MARK_UNKNOWN;
    if (index < 0 || (size_t)index >= items->count)
        return NULL;
    return text_equal(items->items[index], MARK_WORDS) ? MARK_UNKNOWN : items->items[index];
}

static struct parameter look_up(struct judge *judge, const char *name, const struct word *index)
{
    bool zsh = judge->dialect == &bash_zsh_dialect;
    bool positional = *name >= '1' && *name <= '9';
    bool is_list = *name == '@' || *name == '*';
    const struct binding *binding =
        scope_read(judge, positional || is_list || *name == '#' ? SCOPE_ARGUMENTS : name);
    const char *key = index                ? eval_word(judge, index)
                      : is_list            ? name
                      : zsh && !positional ? "*"
                                           : "0";
    struct parameter found = {.reason = binding->reason};
    if (*name == '#') {
        found.items = one(judge, is_countable(judge, &binding->items)
                                     ? arena_format(judge->arena, "%zu", binding->items.count)
                                     : MARK_NUMBER);
    } else if (text_equal(key, "@") || text_equal(key, "*")) {
        found.items = binding->items;
        found.list = *key;
    } else {
        const char *number = positional ? name : index ? arithmetic_evaluate(judge, key) : key;
        long long at = strtoll(number, NULL, 10);
        bool known = value_is_exact(number) && !(zsh && index && binding->items.count == 1);
        at -= positional || (zsh && at > 0);
        found.items = one(judge, known ? element(judge, &binding->items, at) : MARK_UNKNOWN);
    }
    return found;
}

static bool matches(struct judge *judge, const char *pattern, char *text, size_t from, size_t to)
{
    char kept = text[to];
    text[to] = '\0';
    bool found = judge_spend(judge, 4 + (to - from) * (1 + strlen(pattern)) / 16) &&
                 fnmatch(pattern, text + from, 0) == 0;
    text[to] = kept;
    return found;
}

/* The length of the match at `from`, or at the end of the text; -1 if there is none. */
static ptrdiff_t match_length(struct judge *judge, const char *pattern, char *text, size_t from,
                              bool at_end, bool longest)
{
    size_t room = strlen(text + from);
    for (size_t i = 0; i <= room && !judge->gave_up; i++) {
        size_t length = longest ? room - i : i;
        size_t start = at_end ? from + room - length : from;
        if (matches(judge, pattern, text, start, start + length))
            return (ptrdiff_t)length;
    }
    return -1;
}

static const char *replace(struct judge *judge, int operation, const char *value,
                           const char *pattern, const char *replacement)
{
    AUTO_BUFFER struct buffer out = {0};
    int kind = operation & VARIABLE_OPERATIONS;
    char *text = arena_copy(judge->arena, value);
    bool at_end = kind == VARIABLE_DROP_SUFFIX || kind == VARIABLE_REPLACE_SUFFIX;
    if (kind != VARIABLE_REPLACE) {
        bool longest = kind > VARIABLE_REPLACE || (operation & VARIABLE_DOUBLED);
        ptrdiff_t length = match_length(judge, pattern, text, 0, at_end, longest);
        if (length < 0)
            return value;
        if (!at_end)
            return arena_format(judge->arena, "%s%s", replacement, text + length);
        text[strlen(text) - (size_t)length] = '\0';
        return arena_format(judge->arena, "%s%s", text, replacement);
    }
    if (!*text && *pattern && matches(judge, pattern, text, 0, 0))
        return replacement;
    bool searching = *pattern;
    for (size_t at = 0; text[at] && judge_spend(judge, 1);) {
        ptrdiff_t length = searching ? match_length(judge, pattern, text, at, false, true) : -1;
        if (length > 0 && judge_spend(judge, strlen(replacement))) {
            buffer_add_text(&out, replacement);
            searching = operation & VARIABLE_DOUBLED;
            at += (size_t)length;
        } else {
            buffer_add_char(&out, text[at++]);
        }
    }
    return buffer_copy(judge->arena, &out);
}

static const char *change_case(struct judge *judge, int operation, const char *value)
{
    char *text = arena_copy(judge->arena, value);
    bool upper = (operation & VARIABLE_OPERATIONS) == VARIABLE_UPPER;
    for (char *at = text; *at && (at == text || (operation & VARIABLE_DOUBLED)); at++)
        *at = (char)(upper ? toupper((unsigned char)*at) : tolower((unsigned char)*at));
    return text;
}

static bool is_ascii(const char *value)
{
    while (*value > 0)
        value++;
    return !*value;
}

static const char *slice(struct judge *judge, const char *value, const char *offset,
                         const char *length)
{
    long long size = (long long)strlen(value);
    long long from = strtoll(offset, NULL, 10);
    long long count = length ? strtoll(length, NULL, 10) : size;
    if (from < -size || from > size)
        return "";
    from += from < 0 ? size : 0;
    count = count < 0 ? LARGER(count, -size) + size - from : SMALLER(count, size - from);
    return arena_copy_bytes(judge->arena, value + from, (size_t)LARGER(count, 0LL));
}

static const char *change(struct judge *judge, int operation, const char *value,
                          const char *operand, const char *second)
{
    int kind = operation & VARIABLE_OPERATIONS;
    bool drops = kind == VARIABLE_DROP_PREFIX || kind == VARIABLE_DROP_SUFFIX;
    if (kind == VARIABLE_HEAD || kind == VARIABLE_TAIL)
        return kind == VARIABLE_HEAD ? path_parent(judge->arena, value) : path_name(value);
    if (value_has(value, MARKS_UNKNOWN) ||
        value_has(operand, MARKS_UNKNOWN MARK_NUMBER MARK_SOME) || kind == VARIABLE_TRANSFORM ||
        !judge_spend(judge, strlen(value)))
        return value_blurred(value);
    if (drops || (value_is_exact(value) && kind >= VARIABLE_REPLACE && kind < VARIABLE_UPPER)) {
        if (second && strchr(second, '&'))
            return MARK_UNKNOWN;
        const char *result = replace(judge, operation, value, disk_pattern(judge->arena, operand),
                                     second ? second : "");
        /* What a wildcard hides may have matched. */
        return result == value && value_has(value, MARKS_WILD) && !text_equal(operand, "/") &&
                       !text_equal(operand, "./")
                   ? MARK_SOME
                   : result;
    }
    if (!value_is_exact(value) || !is_ascii(value))
        return MARK_UNKNOWN;
    if (kind == VARIABLE_SLICE)
        return second && !value_is_exact(second) ? MARK_UNKNOWN
                                                 : slice(judge, value, operand, second);
    return *operand ? MARK_UNKNOWN : change_case(judge, operation, value);
}

static void change_items(struct judge *judge, const struct part *part, struct parameter *parameter)
{
    bool slices = (part->operation & VARIABLE_OPERATIONS) == VARIABLE_SLICE;
    const char *operand = slices ? arithmetic_evaluate(judge, eval_word(judge, part->operand))
                                 : expand_pattern(judge, part->operand);
    const char *second = part->replacement ? eval_word(judge, part->replacement) : NULL;
    struct strings changed = {0};
    if (slices && second)
        second = arithmetic_evaluate(judge, second);
    if (slices && parameter->list && parameter->items.count > (*part->text != '@'))
        strings_add(judge->arena, &changed, MARK_WORDS);
    else
        EACH (item, &parameter->items)
            strings_add(judge->arena, &changed,
                        change(judge, part->operation, *item, operand, second));
    parameter->items = changed;
}

/* An operand that is not needed is judged all the same, as code that cannot be reached. */
static void pass_over(struct judge *judge, const struct word *operand)
{
    struct isolation isolation = eval_isolate(judge);
    judge->unreachable = true;
    eval_word(judge, operand);
    eval_release(judge, &isolation);
}

static void apply_default(struct judge *judge, const struct part *part, struct parameter *parameter)
{
    int kind = part->operation & VARIABLE_OPERATIONS;
    const char *first = parameter->items.count ? parameter->items.items[0] : NULL;
    bool colon = part->operation & VARIABLE_COLON;
    bool missing = !first || (colon && !*first && parameter->items.count == 1);
    if (!missing && !first[strspn(first, MARKS_UNKNOWN)] && *first) {
        const char *other = eval_word(judge, part->operand);
        if (kind == VARIABLE_ALTERNATIVE)
            parameter->items = one(judge, value_blurred(other));
    } else if (missing == (kind == VARIABLE_ALTERNATIVE)) {
        pass_over(judge, part->operand);
        parameter->reason = missing ? parameter->reason : NULL;
    } else if (kind == VARIABLE_REQUIRE) {
        /* The shell ends here. */
        eval_word(judge, part->operand);
        judge->unreachable = true;
        *parameter = (struct parameter){.items = one(judge, MARK_UNKNOWN)};
    } else if (kind == VARIABLE_ASSIGN) {
        const char *value = eval_word(judge, part->operand);
        parameter->items = one(judge, value);
        scope_set(judge, part->text, part->index ? MARK_WORDS : value);
    } else {
        parameter->items = (struct strings){0};
        parameter->fallback = part->operand;
    }
}

static const char *length_of(struct judge *judge, const struct parameter *parameter)
{
    const char *value = parameter->items.count ? parameter->items.items[0] : "";
    bool counts =
        parameter->list && (judge->dialect == &bash_dialect || parameter->items.count > 1);
    if (counts ? !is_countable(judge, &parameter->items)
               : !value_is_exact(value) || !is_ascii(value))
        return MARK_NUMBER;
    judge_spend(judge, strlen(value) / 4);
    return arena_format(judge->arena, "%zu", counts ? parameter->items.count : strlen(value));
}

static struct parameter look_through(struct judge *judge, const struct parameter *holder)
{
    const char *name = holder->items.count ? holder->items.items[0] : "";
    if (!holder->list &&
        (value_is_number(name) ? value_is_exact(name) : arithmetic_check_name(judge, name)))
        return look_up(judge, name, NULL);
    return (struct parameter){.items = one(judge, holder->list ? MARK_NUMBER : MARK_UNKNOWN)};
}

struct parameter parameter_expand(struct judge *judge, const struct part *part)
{
    int kind = part->operation & VARIABLE_OPERATIONS;
    bool has_default = kind >= VARIABLE_DEFAULT && kind <= VARIABLE_ALTERNATIVE;
    struct parameter parameter = look_up(judge, part->text, part->index);
    if (part->prefix == '!')
        parameter = look_through(judge, &parameter);
    if (!parameter.items.count && *part->text != '@' && *part->text != '*' && !part->index) {
        judge->unreachable |= !has_default && scope_get(judge, BASH_NO_UNSET);
        if (judge->unreachable)
            parameter.items = one(judge, MARK_UNKNOWN);
        else
            parameter.reason = arena_format(judge->arena, "%s%s is not set",
                                            scan_name_length(part->text) ? "" : "$", part->text);
    } else if (parameter.items.count == 1 && !*parameter.items.items[0] && !parameter.reason) {
        if (judge->unreachable)
            parameter.items = one(judge, MARK_UNKNOWN);
        else
            parameter.reason = arena_format(judge->arena, "%s is empty", part->text);
    }
    if (has_default)
        apply_default(judge, part, &parameter);
    else if (kind)
        change_items(judge, part, &parameter);
    if (part->prefix == '#')
        return (struct parameter){.items = one(judge, length_of(judge, &parameter))};
    return parameter;
}

/* Works out PowerShell's expressions as far as text goes; any other result is unknown. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/windows/ps_value.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const char *text_of(struct judge *judge, const struct part *part)
{
    return ps_value_text(judge->arena, ps_expression_value(judge, part));
}

static struct strings values_of(struct judge *judge, const struct part *part)
{
    struct strings values = {0};
    for (; part && !judge->gave_up; part = part->next)
        strings_add(judge->arena, &values, ps_expression_value(judge, part));
    return values;
}

/* A hash table keeps its shape only on its own. */
static const char *as_member(const char *value)
{
    return *value == *PS_SIGN_HASH ? value_blurred(value) : value;
}

static const char *join_texts(struct judge *judge, struct strings pieces, const char *separator)
{
    const char *reason = NULL;
    EACH (piece, &pieces) {
        reason = reason || **piece ? reason : scope_reason(judge, "");
        *piece = ps_value_text(judge->arena, *piece);
    }
    if (!judge_spend(judge, pieces.count * strlen(separator)))
        return MARK_UNKNOWN;
    const char *text = strings_join(judge->arena, &pieces, separator);
    if (reason)
        scope_explain(judge, text, reason);
    return judge_spend(judge, strlen(text)) ? text : MARK_UNKNOWN;
}

static const char *make_array(struct judge *judge, struct strings items)
{
    EACH (item, &items)
        *item = as_member(*item);
    const char *array = strings_join(judge->arena, &items, PS_SIGN_ITEM);
    return judge_spend(judge, strlen(array)) ? array : MARK_UNKNOWN;
}

static const char *make_hash(struct judge *judge, const struct part *entries)
{
    struct strings values = values_of(judge, entries);
    EACH (value, &values)
        *value = as_member(ps_value_run_blocks(judge, *value, MARK_UNKNOWN));
    return arena_format(judge->arena, PS_SIGN_HASH "%s%s",
                        strings_join(judge->arena, &values, PS_SIGN_HASH),
                        values.count ? PS_SIGN_HASH : "");
}

static const char *make_block(struct judge *judge, const struct word *source)
{
    if (!judge_spend(judge, source->length / 4))
        return MARK_UNKNOWN;
    char *block =
        arena_format(judge->arena, PS_SIGN_BLOCK "%.*s", (int)source->length, source->source);
    /* A newline would part it in a pipe, and the parser takes a return for one. */
    return text_exchange(block, '\n', '\r');
}

static const char *cast(struct judge *judge, const char *type, const char *value)
{
    if (!ps_member_is_plain_type(type)) {
        report_problem(judge, "method", "making a [%s] has effects that are not known", type);
        return value_blurred(ps_value_run_blocks(judge, value, ""));
    }
    if (text_equal(type, "void"))
        return "";
    if (!value_listed(type, "char char[]"))
        return value;
    struct strings items = ps_value_items(judge->arena, value);
    EACH (item, &items) {
        long code = value_is_exact(*item) ? strtol(*item, NULL, 0) : 0;
        *item = code >= ' ' && code < 0x7f ? arena_format(judge->arena, "%c", (int)code)
                                           : value_blurred(*item);
    }
    return make_array(judge, items);
}

static const char *format(struct judge *judge, const char *pattern, const char *arguments)
{
    struct strings items = ps_value_items(judge->arena, arguments);
    struct strings pieces = {0};
    for (const char *open; (open = strchr(pattern, '{')) && strchr(open, '}');
         pattern = strchr(open, '}') + 1) {
        char *end = NULL;
        size_t index = strtoul(open + 1, &end, 10);
        bool known = end > open + 1 && *end == '}' && index < items.count;
        strings_add(judge->arena, &pieces,
                    arena_copy_bytes(judge->arena, pattern, (size_t)(open - pattern)));
        strings_add(judge->arena, &pieces, known ? items.items[index] : value_blurred(arguments));
        if (known && !judge_spend(judge, strlen(items.items[index])))
            return MARK_UNKNOWN;
    }
    strings_add(judge->arena, &pieces, pattern);
    return join_texts(judge, pieces, "");
}

const char *ps_expression_operate(struct judge *judge, const char *left, const char *name,
                                  const char *right)
{
    struct strings both = {0};
    strings_add(judge->arena, &both, left);
    strings_add(judge->arena, &both, right);
    if (text_equal(name, "?") || (text_equal(name, "+") && strchr(left, *PS_SIGN_ITEM)))
        return make_array(judge, both);
    if (text_equal(name, "..") || text_equal(name, "*") ||
        (text_equal(name, "+") && value_is_number(left)))
        return value_is_number(left) ? MARK_NUMBER : value_blurred(left);
    if (text_equal(name, "+"))
        return !*left && strchr(right, *PS_SIGN_ITEM) ? right : join_texts(judge, both, "");
    if (text_equal(name, "join"))
        return join_texts(judge, ps_value_items(judge->arena, left),
                          ps_value_text(judge->arena, right));
    if (text_equal(name, "f"))
        return format(judge, ps_value_text(judge->arena, left), right);
    if (text_equal(name, "as"))
        return cast(judge,
                    *right == '[' ? arena_copy_bytes(judge->arena, right + 1,
                                                     strlen(right + 1) - (right[1] != 0))
                                  : right,
                    left);
    struct strings operands = ps_value_items(judge->arena, ps_value_run_blocks(judge, right, ""));
    if (!text_equal(name, "replace") || !operands.count)
        return value_blurred(left);
    return ps_value_replace(judge, left, operands.items[0],
                            operands.count > 1 ? operands.items[1] : "");
}

static const char *look_up(struct judge *judge, const char *table, const char *key)
{
    struct strings entries = ps_value_entries(judge->arena, table);
    for (size_t i = entries.count; i > 0; i -= 2)
        if (strcasecmp(entries.items[i - 2], key) == 0)
            return entries.items[i - 1];
    return value_blurred(table);
}

static const char *take_index(struct judge *judge, const char *value, const char *index)
{
    if (*value == *PS_SIGN_HASH)
        return look_up(judge, value, index);
    struct strings items = ps_value_items(judge->arena, value);
    size_t at =
        value_is_number(index) && value_is_exact(index) ? strtoul(index, NULL, 10) : SIZE_MAX;
    return items.count > 1 && at < items.count && value_is_exact(value) ? items.items[at]
                                                                        : value_blurred(value);
}

static const char *take_member(struct judge *judge, const char *owner, bool is_text,
                               const struct part *step)
{
    const char *name = text_lower(judge->arena, text_of(judge, step->index->parts));
    if (step->operation == PS_STATIC_PROPERTY || step->operation == PS_STATIC_METHOD)
        name = arena_format(judge->arena, "%s::%s", owner, name);
    if (step->operation == PS_METHOD || step->operation == PS_STATIC_METHOD) {
        struct strings arguments = values_of(judge, step->operand->parts);
        return ps_member_call(judge, owner, is_text, name, &arguments);
    }
    return *owner == *PS_SIGN_HASH ? look_up(judge, owner, name)
                                   : ps_member_property(judge, owner, name);
}

/* Lines that were read from a file are text too; they alone are MARK_WORDS. */
static bool gives_text(const struct part *part)
{
    if (part->kind == PART_VARIABLE)
        return strncasecmp(part->text, "env:", 4) == 0;
    return part->kind == PART_TEXT || part->operation == PS_STRING ||
           part->operation == PS_PROPERTY || part->operation == PS_METHOD;
}

static const char *fold(struct judge *judge, const struct part *part)
{
    const char *value = ps_expression_value(judge, part);
    for (const struct part *step = part->next; step; part = step, step = step->next) {
        if (!judge_spend(judge, 16 + strlen(value)))
            return MARK_UNKNOWN;
        if (step->operation == PS_OPERATOR)
            value = ps_expression_operate(judge, value, step->text,
                                          ps_expression_value(judge, step->operand->parts));
        else if (step->operation == PS_INDEX)
            value =
                take_index(judge, value, make_array(judge, values_of(judge, step->operand->parts)));
        else
            value =
                take_member(judge, value, gives_text(part) || text_equal(value, MARK_WORDS), step);
    }
    return value;
}

static const char *apply_unary(struct judge *judge, const struct part *part)
{
    const struct part *operand = part->operand->parts;
    if (text_equal(part->text, "++")) {
        ps_expression_assign(judge, operand, MARK_NUMBER);
        return MARK_NUMBER;
    }
    const char *value = ps_expression_value(judge, operand);
    return text_equal(part->text, "join") ? ps_expression_operate(judge, value, "join", "")
                                          : value_blurred(value);
}

static const char *own_value(struct judge *judge, const struct part *part)
{
    const struct part *operands = part->operand->parts;
    switch (part->operation) {
    case PS_STRING:
        return join_texts(judge, values_of(judge, operands), "");
    case PS_ARRAY:
        return make_array(judge, values_of(judge, operands));
    case PS_HASH:
        return make_hash(judge, operands);
    case PS_BLOCK:
        return make_block(judge, part->operand);
    case PS_TYPE:
        return arena_format(judge->arena, "[%s]", part->text);
    case PS_CAST:
        return cast(judge, part->text, ps_expression_value(judge, operands));
    case PS_UNARY:
        return apply_unary(judge, part);
    default:
        return fold(judge, operands);
    }
}

const char *ps_expression_value(struct judge *judge, const struct part *part)
{
    if (part->kind == PART_TEXT)
        return part->text;
    if (part->kind == PART_VARIABLE)
        return ps_value_read(judge, part->text);
    if (!judge_enter(judge))
        return MARK_UNKNOWN;
    const char *value = part->kind == PART_COMMAND ? ps_expression_result(judge, part->body)
                                                   : own_value(judge, part);
    judge_leave(judge);
    return value;
}

const char *ps_expression_result(struct judge *judge, struct node *statement)
{
    bool is_own = statement->kind == NODE_OWN && !statement->redirects;
    if (is_own && statement->operation == PS_EXPRESSION)
        return ps_expression_value(judge, statement->words->parts);
    bool printed = judge->printed;
    const char *lines = eval_capture(judge, statement, NULL);
    judge->printed = printed;
    return is_own && statement->operation == PS_ASSIGN ? MARK_UNKNOWN
                                                       : ps_value_from_lines(judge->arena, lines);
}

static void assign_member(struct judge *judge, const struct part *owner, const char *value)
{
    const char *table = owner->kind == PART_VARIABLE ? ps_value_read(judge, owner->text) : "";
    const struct part *step = owner->next;
    bool is_entry =
        step->operation == PS_PROPERTY || (step->operation == PS_INDEX && step->operand->parts);
    if (*table != *PS_SIGN_HASH || step->next || !is_entry) {
        fold(judge, owner);
        ps_value_run_blocks(judge, value, "");
        report_problem(judge, "method", "setting a property has effects that are not known");
        return;
    }
    const char *key = text_of(judge, step->index ? step->index->parts : step->operand->parts);
    value = as_member(ps_value_run_blocks(judge, value, ""));
    ps_value_write(
        judge, owner->text,
        arena_format(judge->arena, "%s%s" PS_SIGN_HASH "%s" PS_SIGN_HASH, table, key, value));
}

void ps_expression_assign(struct judge *judge, const struct part *target, const char *value)
{
    for (; target->kind == PART_OWN && target->operation == PS_CAST;
         target = target->operand->parts)
        value = cast(judge, target->text, value);
    if (target->kind == PART_VARIABLE) {
        ps_value_write(judge, target->text, value);
    } else if (target->operation == PS_FOLD) {
        assign_member(judge, target->operand->parts, value);
    } else if (target->operation == PS_ARRAY) {
        size_t index = 0;
        for (const struct part *each = target->operand->parts; each; each = each->next)
            if (judge_spend(judge, strlen(value)))
                ps_expression_assign(
                    judge, each,
                    take_index(judge, value, arena_format(judge->arena, "%zu", index++)));
    } else {
        ps_expression_value(judge, target);
        report_problem(judge, "syntax", "it assigns to something that is no variable");
    }
}

/* PowerShell for the evaluator: its words and its own statements. */
#include "policy/checker/branch.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/windows/ps_cmdlet.h"
#include "policy/checker/windows/ps_value.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

static void add_argument(struct judge *judge, struct strings *fields, const char *value)
{
    strings_add(judge->arena, fields,
                *value == '-' ? arena_format(judge->arena, PS_SIGN_LITERAL "%s", value) : value);
}

static void add_all(struct judge *judge, struct strings *fields, struct strings items)
{
    strings_add_all(judge->arena, fields, &items);
}

static void add_splat(struct judge *judge, struct strings *fields, const char *value)
{
    struct strings entries = ps_value_entries(judge->arena, value);
    if (*value != *PS_SIGN_HASH)
        add_all(judge, fields, ps_value_items(judge->arena, value));
    /* From the last, since an entry that was set again stands later and the first is bound. */
    for (size_t i = entries.count; i > 0; i -= 2) {
        strings_add(judge->arena, fields, arena_format(judge->arena, "-%s:", entries.items[i - 2]));
        add_argument(judge, fields, entries.items[i - 1]);
    }
    if (value_has(value, MARKS_UNKNOWN) && *value != *PS_SIGN_HASH)
        report_problem(judge, "unknown-option",
                       "a command's parameters are not known until it runs");
}

static void expand(struct judge *judge, const struct word *word, bool whole, struct strings *fields)
{
    const struct part *part = word->parts;
    int operation = part->kind == PART_OWN && !whole ? part->operation : 0;
    if (operation < PS_ARGUMENT) {
        strings_add(judge->arena, fields, ps_expression_value(judge, part));
        return;
    }
    if (operation == PS_VERBATIM) {
        add_all(judge, fields, windows_split(judge->arena, cmd_expand_text(judge, part->text)));
        return;
    }
    const char *value = ps_expression_value(judge, part->operand->parts);
    if (operation == PS_ARGUMENT)
        add_argument(judge, fields, value);
    else if (operation == PS_SPLAT)
        add_splat(judge, fields, value);
    else if (operation == PS_ITEMS)
        add_all(judge, fields, ps_value_items(judge->arena, value));
    else
        strings_add(judge->arena, fields, *value ? ps_item_path(judge, value) : "NUL");
}

static void assign(struct judge *judge, struct node *node)
{
    const struct part *target = node->words->parts;
    const char *value = ps_expression_result(judge, node->children);
    if (!text_equal(node->name, "=")) {
        /* Whether "+=" adds to a text or to an array of one cannot be told; both are kept. */
        const char *old = ps_expression_value(judge, target);
        const char *name = *node->name == '+' ? "+" : *node->name == '?' ? "?" : "*";
        const char *result = ps_expression_operate(judge, old, name, value);
        bool doubtful =
            *name == '+' && *old && !strchr(old, *PS_SIGN_ITEM) && !value_is_number(old);
        value = doubtful && !strchr("/\\; ", *value)
                    ? ps_expression_operate(judge, result, "?", value)
                    : result;
    }
    ps_expression_assign(judge, target, value);
}

static void invoke(struct judge *judge, struct node *node)
{
    struct strings words = eval_words(judge, node->words);
    if (!words.count)
        return;
    if (*words.items[0] != *PS_SIGN_BLOCK) {
        words.items[0] = ps_value_text(judge->arena, words.items[0]);
        struct node *function = scope_function(judge, words.items[0]);
        if (function)
            report_problem(judge, "unknown-program", "a function is called through a value");
        simple_command_start_builtin(judge, words.items, words.count);
        return;
    }
    size_t mark = scope_mark(judge);
    ps_value_run(judge, words.items[0], NULL,
                 (struct strings){words.items + 1, words.count - 1, 0});
    branch_blend(judge, mark);
}

static void bind_parameters(struct judge *judge, const struct node *node)
{
    AUTO_BUFFER struct buffer names = {0};
    for (const struct assignment *each = node->assignments; each; each = each->next)
        buffer_format(&names, "%s ", text_lower(judge->arena, each->name));
    const struct strings *given = &scope_read(judge, SCOPE_ARGUMENTS)->items;
    struct ps_call call = ps_bind(judge, buffer_text(&names), given->items, given->count);
    for (const struct assignment *each = node->assignments;
         each && judge_spend(judge, given->count); each = each->next) {
        const char *value = ps_bind_value(&call, text_lower(judge->arena, each->name));
        /* One with no value may come from a pipe or a prompt. */
        if (!value)
            value = each->value ? eval_word(judge, each->value) : MARK_UNKNOWN;
        ps_value_write(judge, each->name, value);
    }
}

static void process_input(struct judge *judge, struct node *body)
{
    struct strings items = text_split(judge->arena, judge->input ? judge->input : "", "\n");
    if (!items.count)
        strings_add(judge->arena, &items, MARK_UNKNOWN);
    EACH (item, &items) {
        scope_set(judge, "$_", *item);
        eval_node(judge, body);
    }
}

/* Only "$name" and "-not $name" are decided, since they guard the use of an empty variable. */
static enum shell_outcome test(struct judge *judge, struct node *condition)
{
    bool is_expression = condition->kind == NODE_OWN && condition->operation == PS_EXPRESSION;
    const struct part *part = is_expression ? condition->words->parts : NULL;
    bool negated = part && part->operation == PS_UNARY && text_equal(part->text, "not");
    part = negated ? part->operand->parts : part;
    eval_capture(judge, condition, NULL);
    if (!part || part->kind != PART_VARIABLE || *ps_value_read(judge, part->text))
        return OUTCOME_EITHER;
    return negated ? OUTCOME_TRUE : OUTCOME_FALSE;
}

static void run_in_scope(struct judge *judge, struct node *body)
{
    size_t mark = scope_mark(judge);
    bool unreachable = judge->unreachable;
    eval_node(judge, body);
    branch_blend(judge, mark);
    judge->unreachable = unreachable;
}

static enum shell_outcome evaluate(struct judge *judge, struct node *node)
{
    enum shell_outcome outcome = OUTCOME_EITHER;
    size_t causes = judge->causes.count;
    switch (node->operation) {
    case PS_EXPRESSION:
        ps_value_print(judge, eval_word(judge, node->words));
        break;
    case PS_ASSIGN:
        assign(judge, node);
        break;
    case PS_INVOKE:
        invoke(judge, node);
        break;
    case PS_CONDITION:
        outcome = test(judge, node->children);
        break;
    case PS_SCOPE:
        run_in_scope(judge, node->children);
        break;
    case PS_PARAMETERS:
        bind_parameters(judge, node);
        break;
    case PS_PROCESS:
        process_input(judge, node->children);
        break;
    case PS_JUMP:
        judge->jumped = judge->unreachable = true;
        break;
    default:
        report_problem(judge, "unknown-script", "it loads or defines code that is not followed");
    }
    judge->causes.count = causes;
    return outcome;
}

const struct dialect powershell_dialect = {
    .windows = true,
    .parse = ps_parse,
    .expand = expand,
    .builtin = ps_cmdlet_judge,
    .evaluate = evaluate,
};

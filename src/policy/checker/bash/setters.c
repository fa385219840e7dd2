/* The builtins that set variables. */
#include "policy/checker/bash/bash.h"
#include "policy/checker/bash/parser.h"
#include "policy/checker/branch.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/simple_command.h"

#include <stdlib.h>
#include <string.h>

static void make_local(struct judge *judge, const char *name)
{
    struct shell_change saved = scope_save(judge, name);
    EACH (local, judge->locals)
        if (!judge_spend(judge, 1) || local->slot == saved.slot)
            return;
    PUSH(judge->arena, judge->locals, saved);
    scope_set(judge, name, NULL);
}

static void assign_arrays(struct judge *judge, const struct call *call)
{
    for (const struct word *word = call->node ? call->node->words : NULL; word; word = word->next)
        if (word->assignment && (word->assignment->is_array || word->assignment->index))
            simple_command_assign(judge, word->assignment);
}

static void declare(struct judge *judge, const struct call *call, const struct args *args,
                    const char *operand)
{
    const char *sign = strchr(operand, '=');
    bool appends = sign && sign > operand && sign[-1] == '+';
    const char *name =
        sign ? arena_copy_bytes(judge->arena, operand, (size_t)(sign - operand) - appends)
             : operand;
    if (!arithmetic_check_name(judge, name))
        return;
    if (judge->locals && value_listed(call->name, "local declare typeset") && !args_has(args, "-g"))
        make_local(judge, name);
    if (sign && (sign[1] == '(' || (args_has(args, "-a") && !value_is_exact(sign))))
        report_unknown(judge, "variable", "may read the value of %s as an array", name);
    if (sign)
        simple_command_assign(judge,
                              &(struct assignment){.name = name,
                                                   .value = tree_literal(judge->arena, sign + 1),
                                                   .appends = appends});
    if (*call->name == 'e' || args_has(args, "-x"))
        scope_export(judge, name);
    if (sign && (*call->name == 'r' || args_has(args, "-r"))) {
        struct binding binding = *scope_read(judge, name);
        binding.read_only = true;
        scope_bind(judge, name, &binding);
    }
}

void setters_declare(struct judge *judge, struct call *call)
{
    struct args args = args_parse_leading(judge, call, NULL);
    if (args_other(&args, "-a -f -F -g -p -r -x") || (*call->name == 'l' && !judge->locals))
        report_unknown(judge, "variable", "gives a variable a behaviour that is not followed");
    EACH (operand, &args.operands) {
        if (args_has(&args, "-f") && *call->name == 'e')
            scope_export(judge, arena_format(judge->arena, SCOPE_FUNCTION "%s", *operand));
        else if (!args_has(&args, "-f -F -p"))
            declare(judge, call, &args, *operand);
    }
    assign_arrays(judge, call);
    judge->printed |= args.operands.count && !args_has(&args, "-f -F -p");
    call->outcome = args_has(&args, "-f -F -p") ? OUTCOME_EITHER : OUTCOME_TRUE;
}

void setters_unset(struct judge *judge, struct call *call)
{
    struct args args = args_parse_leading(judge, call, NULL);
    EACH (name, &args.operands) {
        bool is_function =
            args_has(&args, "-f") || (!args_has(&args, "-v") && !scope_get(judge, *name));
        if (is_function && value_is_exact(*name) && scope_function(judge, *name))
            scope_define(judge, *name, NULL);
        else if (arithmetic_check_name(judge, *name) && !args_has(&args, "-f"))
            scope_set(judge, *name, NULL);
    }
}

static void set_option(struct judge *judge, const char *name, bool on)
{
    if (value_listed(name, "u nounset"))
        scope_set(judge, BASH_NO_UNSET, on ? "on" : NULL);
    else if (value_listed(name, "f noglob"))
        scope_set(judge, BASH_NO_GLOB, on ? "on" : NULL);
    else if (!value_listed(name,
                           "e x v C E T h errexit xtrace verbose noclobber errtrace pipefail"))
        report_unknown(judge, "shell-option", "changes the option %s, which is not followed", name);
}

void setters_set(struct judge *judge, struct call *call)
{
    size_t i = 1;
    bool replaces = false;
    for (; i < call->count && !replaces && *call->words[i] && strchr("-+", *call->words[i]); i++) {
        const char *word = call->words[i];
        replaces = text_equal(word, "--");
        for (const char *letter = word + 1; *letter && !replaces; letter++) {
            if (*letter != 'o')
                set_option(judge, (const char[]){*letter, '\0'}, *word == '-');
            else if (i + 1 < call->count)
                set_option(judge, call->words[++i], *word == '-');
        }
    }
    judge->printed |= call->count > 1 && !value_listed(call->words[call->count - 1], "-o +o");
    if (replaces || i < call->count)
        scope_set_items(judge, SCOPE_ARGUMENTS,
                        (struct strings){(const char **)call->words + i, call->count - i, 0});
}

void setters_shift(struct judge *judge, struct call *call)
{
    struct strings items = scope_read(judge, SCOPE_ARGUMENTS)->items;
    const char *count = call->count > 1 ? call->words[1] : "1";
    size_t steps = strtoul(count, NULL, 10);
    bool known = value_is_exact(count);
    for (size_t i = 0; i < steps && i < items.count; i++)
        known &= !value_has(items.items[i], MARK_WORDS MARKS_WILD);
    if (!known)
        scope_set(judge, SCOPE_ARGUMENTS, MARK_WORDS);
    else if (steps && steps <= items.count)
        scope_set_items(judge, SCOPE_ARGUMENTS,
                        (struct strings){items.items + steps, items.count - steps, 0});
}

/* Any line of the input may be the one that is read. */
static struct strings lines_read(struct judge *judge, const struct args *args)
{
    const char *input = judge->input ? judge->input : MARK_UNKNOWN;
    bool whole_lines = args->operands.count < 2 && !args_other(args, "-r -d -t -a -s -p") &&
                       !strpbrk(input, "\\") && judge_spend(judge, 12 * strlen(input));
    const char *delimiter = args_value(args, "-d");
    struct strings lines = {0};
    if (whole_lines && (!delimiter || !*delimiter))
        lines = text_split(judge->arena, input, "\n");
    EACH (line, &lines)
        *line = text_trim(judge->arena, *line);
    if (!lines.count)
        strings_add(judge->arena, &lines, value_blurred(input));
    return lines;
}

void setters_read(struct judge *judge, struct call *call)
{
    bool fills_array = !text_equal(call->name, "read");
    struct args args = args_parse_leading(
        judge, call, fills_array ? "-d -n -O -s -u -C -c" : "-a -d -i -n -N -p -t -u");
    const char *array = fills_array ? NULL : args_value(&args, "-a");
    struct strings lines = lines_read(judge, &args);
    if (args_has(&args, "-C"))
        report_unknown(judge, "option-executes", "runs a command for what it reads");
    if (array && arithmetic_check_name(judge, array))
        scope_set(judge, array, MARK_WORDS);
    if (!args.operands.count)
        strings_add(judge->arena, &args.operands, fills_array ? "MAPFILE" : "REPLY");
    EACH (name, &args.operands) {
        if (!arithmetic_check_name(judge, *name))
            continue;
        if (fills_array)
            scope_set_items(judge, *name, lines);
        else
            branch_set_any(judge, *name, &lines);
    }
}

void setters_getopts(struct judge *judge, struct call *call)
{
    if (call->count > 2 && arithmetic_check_name(judge, call->words[2]))
        scope_set(judge, call->words[2], MARK_UNKNOWN);
    scope_set(judge, "OPTARG", MARK_UNKNOWN);
}

void setters_let(struct judge *judge, struct call *call)
{
    for (size_t i = 1; i < call->count; i++) {
        const char *word = call->words[i];
        arithmetic_evaluate(judge, value_has(word, MARKS_UNKNOWN MARK_NUMBER)
                                       ? word
                                       : value_show(judge->arena, word));
    }
}

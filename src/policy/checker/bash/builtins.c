/* The commands that Bash and Zsh carry out themselves. */
#include "policy/checker/bash/bash.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/scope.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/stream.h"

#include <string.h>

#define FOLDER_STACK "-folders"

static void judge_cd(struct judge *judge, struct call *call)
{
    struct args args = args_parse_leading(judge, call, NULL);
    const char *place = args.operands.count ? args.operands.items[0] : scope_get(judge, "HOME");
    if (text_equal(place, "-"))
        place = scope_get(judge, "OLDPWD");
    if (*call->name == 'p') {
        struct strings stack = {0};
        strings_add(judge->arena, &stack, scope_folder(judge));
        EACH (folder, &scope_read(judge, FOLDER_STACK)->items)
            if (judge_spend(judge, 16))
                strings_add(judge->arena, &stack, *folder);
        scope_set_items(judge, FOLDER_STACK, stack);
        place = args.operands.count ? place : MARK_UNKNOWN;
    }
    if (place && *place && args.operands.count < 2)
        scope_change_folder(judge, place);
}

static void judge_popd(struct judge *judge, struct call *call)
{
    struct strings stack = scope_read(judge, FOLDER_STACK)->items;
    if (!stack.count)
        return;
    scope_change_folder(judge, call->count > 1 ? MARK_UNKNOWN : stack.items[0]);
    scope_set_items(judge, FOLDER_STACK, (struct strings){stack.items + 1, stack.count - 1, 0});
}

static void judge_truth(UNUSED struct judge *judge, struct call *call)
{
    call->outcome = *call->name == 'f' ? OUTCOME_FALSE : OUTCOME_TRUE;
}

static void judge_jump(struct judge *judge, struct call *call)
{
    judge->unreachable = true;
    judge->jumped |= !text_equal(call->name, "exit");
}

static void judge_eval(struct judge *judge, struct call *call)
{
    size_t first = 1 + (call->count > 1 && text_equal(call->words[1], "--"));
    struct strings words = {(const char **)call->words + first, call->count - first, 0};
    eval_text(judge, strings_join(judge->arena, &words, " "));
}

static void judge_source(struct judge *judge, struct call *call)
{
    const char *file = call->count > 1 ? call->words[1] : "";
    const char *content = stream_content(judge, file);
    report_unknown(judge, "unknown-script", "runs the script %s", file);
    if (content)
        eval_text(judge, content);
}

/* Judged now, when nothing counts as unset, and again with the values that the shell ends with. */
static void judge_trap(struct judge *judge, struct call *call)
{
    struct args args = args_parse_leading(judge, call, NULL);
    if (args.operands.count < 2 || !*args.operands.items[0] ||
        text_equal(args.operands.items[0], "-"))
        return;
    struct isolation isolation = eval_isolate(judge);
    judge->unreachable = true;
    eval_text(judge, args.operands.items[0]);
    bool changes = scope_mark(judge) != isolation.mark;
    eval_release(judge, &isolation);
    if (changes || strchr(args.operands.items[0], '$'))
        report_unknown(judge, "trap", "sets a command to run later, with values not known now");
    struct assignment trap = {.name = SCOPE_TRAPS, .is_array = true, .appends = true};
    trap.value = tree_literal(judge->arena, args.operands.items[0]);
    simple_command_assign(judge, &trap);
}

static void judge_exec(struct judge *judge, struct call *call)
{
    struct args args = args_parse_leading(judge, call, "-a");
    if (args_has(&args, "-a"))
        report_unknown(judge, "unknown-program", "starts a program under another name");
    simple_command_start(judge, args.operands.items, args.operands.count);
}

static void judge_command(struct judge *judge, struct call *call)
{
    struct args args = args_parse_leading(judge, call, NULL);
    if (args_has(&args, "-v -V"))
        printers_list_programs(judge, &args.operands);
    else
        call->outcome =
            simple_command_start_builtin(judge, args.operands.items, args.operands.count);
}

/* An alias is not expanded in a script unless that is switched on, but it may be. */
static void judge_alias(struct judge *judge, struct call *call)
{
    for (size_t i = 1; i < call->count; i++)
        if (strchr(call->words[i], '=') || !value_is_exact(call->words[i]))
            report_unknown(judge, "alias", "changes what a name runs");
}

static void judge_shell_options(struct judge *judge, struct call *call)
{
    struct args args = args_parse_leading(judge, call, NULL);
    if (*call->name == 's' && call->name[1] == 'h' && !args_has(&args, "-s -u"))
        return;
    EACH (name, &args.operands)
        if (!value_listed(*name, "nullglob dotglob globstar extglob nocaseglob failglob null_glob "
                                 "inherit_errexit extendedglob extended_glob pipefail errexit"))
            report_unknown(judge, "shell-option", "changes the option %s, which is not followed",
                           *name);
}

static void judge_printf(struct judge *judge, struct call *call)
{
    const char *name = call->count > 1 ? text_after(call->words[1], "-v") : NULL;
    if (!name) {
        rules_judge(judge, call);
        return;
    }
    size_t skipped = *name || call->count < 3 ? 1 : 2;
    struct call rest = {
        .name = "printf", .words = call->words + skipped, .count = call->count - skipped};
    AUTO_BUFFER struct buffer printed = {0};
    struct buffer *output = judge->output;
    judge->output = &printed;
    rules_judge(judge, &rest);
    judge->output = output;
    name = *name ? name : rest.words[0];
    if (arithmetic_check_name(judge, name))
        scope_set(judge, name, buffer_copy(judge->arena, &printed));
}

static void judge_pwd(struct judge *judge, UNUSED struct call *call)
{
    stream_print_line(judge, scope_folder(judge));
}

static const struct builtin {
    char names[56];
    void (*judge)(struct judge *judge, struct call *call);
    bool silent;
} builtins[] = {
    {"cd chdir pushd", judge_cd, true},
    {"popd", judge_popd, true},
    {"true false :", judge_truth, true},
    {"test [", condition_test, true},
    {"exit return break continue", judge_jump, true},
    {"export local declare typeset readonly", setters_declare, false},
    {"unset", setters_unset, true},
    {"set", setters_set, false},
    {"shift", setters_shift, true},
    {"read mapfile readarray", setters_read, true},
    {"getopts", setters_getopts, true},
    {"let", setters_let, true},
    {"eval", judge_eval, true},
    {"source .", judge_source, false},
    {"trap", judge_trap, false},
    {"exec", judge_exec, true},
    {"command builtin noglob nocorrect", judge_command, false},
    {"alias", judge_alias, false},
    {"shopt setopt unsetopt", judge_shell_options, false},
    {"printf", judge_printf, false},
    {"pwd", judge_pwd, false},
};

bool builtins_judge(struct judge *judge, struct call *call)
{
    for (const struct builtin *each = builtins; each < builtins + COUNT_OF(builtins); each++) {
        if (value_listed(call->name, each->names)) {
            each->judge(judge, call);
            judge->printed |= each->silent;
            return true;
        }
    }
    return false;
}

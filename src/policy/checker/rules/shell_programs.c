/* Programs that hand text to a Unix shell. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/stream.h"

#include <string.h>

struct shell_program_invocation {
    size_t first; /* operand */
    bool has_script;
    bool reads_input;
    bool only_parses;
    bool stops_at_unset;
};

static void read_letter(struct judge *judge, const struct call *call,
                        struct shell_program_invocation *shell, char sign, char letter)
{
    shell->has_script |= letter == 'c';
    shell->reads_input |= letter == 's';
    if (letter == 'n')
        shell->only_parses = sign == '-';
    if (letter == 'u')
        shell->stops_at_unset = sign == '-';
    const char *name =
        strchr("oO", letter) && shell->first + 1 < call->count ? call->words[++shell->first] : NULL;
    if (name ? !value_listed(name, "pipefail errexit nounset xtrace extglob globstar nullglob")
             : !strchr("csneuxvlfE", letter))
        report_unknown(judge, "option", "is given an option that changes how it runs");
}

static struct shell_program_invocation read_invocation(struct judge *judge, const struct call *call)
{
    struct shell_program_invocation shell = {.first = 1};
    for (; shell.first < call->count; shell.first++) {
        const char *word = call->words[shell.first];
        if (*word != '-' && *word != '+')
            break;
        if (value_listed(word, "- --")) {
            shell.first++;
            break;
        }
        if (word[1] != '-')
            for (const char *letter = word + 1; *letter; letter++)
                read_letter(judge, call, &shell, *word, *letter);
        else if (!value_listed(word, "--norc --noprofile --login --posix --noediting"))
            report_unknown(judge, "option", "is given %s, which changes how it runs", word);
        shell.first += value_listed(word, "--rcfile --init-file");
    }
    return shell;
}

/* Where sh is Dash, these forms of Bash's are read as other commands and redirections. */
static bool differs_in_dash(const char *script)
{
    for (const char *at = script; (at = strstr(at, "((")); at += 2)
        if (at == script || at[-1] != '$')
            return true;
    return strstr(script, "&>") || strstr(script, "[[ ") || strstr(script, "$[") ||
           (strstr(script, "$'") && strstr(script, "\\'"));
}

static void run(struct judge *judge, const struct call *call, const char *script,
                const struct strings *arguments)
{
    if (value_listed(call->name, "fish csh tcsh"))
        report_unknown(judge, "unknown-script", "has a language of its own");
    if (!value_listed(call->name, "bash rbash zsh") && differs_in_dash(script))
        report_unknown(judge, "unknown-script", "may read this script otherwise than Bash does");
    eval_shell(judge, text_equal(call->name, "zsh") ? SHELL_ZSH : SHELL_BASH, script, arguments);
}

/* The script is the input, so its commands do not get to read it again. */
static void run_input(struct judge *judge, const struct call *call, const struct strings *arguments)
{
    const char *input = judge->input;
    judge->input = NULL;
    if (input)
        run(judge, call, input, arguments);
    else
        report_unknown(judge, "unknown-script", "runs whatever it is sent");
    judge->input = input;
}

void shells_posix(struct judge *judge, struct call *call)
{
    struct shell_program_invocation shell = read_invocation(judge, call);
    size_t first = SMALLER(shell.first, call->count);
    struct strings rest = {(const char **)call->words + first, call->count - first, 0};
    if (shell.only_parses) {
        if (rest.count)
            args_check_word(judge, rest.items[0]);
    } else if (shell.has_script && rest.count) {
        run(judge, call,
            shell.stops_at_unset && strchr(rest.items[0], '$')
                ? arena_format(judge->arena, "set -u\n%s", rest.items[0])
                : rest.items[0],
            &(struct strings){rest.items + 1, rest.count - 1, 0});
    } else if (shell.reads_input || !rest.count) {
        run_input(judge, call, &(struct strings){rest.items - 1, rest.count + 1, 0});
    } else {
        const char *content = stream_content(judge, rest.items[0]);
        report_unknown(judge, "unknown-script", "runs the script %s", rest.items[0]);
        if (content && content == judge->input)
            run_input(judge, call, &rest);
        else if (content)
            run(judge, call, content, &rest);
    }
}

void shells_option(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *script = args_value(&args, "-c --command --run");
    bool after_file = call->rule->traits & RULE_SKIPS_ONE;
    if (after_file && value_listed(args_operand(&args, 1), "-c --command"))
        script = args_operand(&args, 2);
    if (script)
        run(judge, call, script, NULL);
    else if (args.operands.count > after_file && (after_file || args_has(&args, "-u --user")))
        simple_command_start(judge, args.operands.items + after_file,
                             args.operands.count - after_file);
    else if (judge->input && !after_file)
        run_input(judge, call, NULL);
}

void shells_joined(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    args_check_unsure(judge, &args);
    if (args_has(&args, "-x --exec"))
        simple_command_start(judge, args.operands.items, args.operands.count);
    else
        run(judge, call, strings_join(judge->arena, &args.operands, " "), NULL);
}

void shells_input(struct judge *judge, struct call *call)
{
    run_input(judge, call, NULL);
}

void shells_run_file(struct judge *judge, const struct call *call, const char *content)
{
    const char *first_line = arena_copy_bytes(judge->arena, content, strcspn(content, "\n"));
    if (!text_starts_with(content, "#!") || strstr(first_line, "sh") ||
        value_has(content, MARK_DOWNLOAD))
        eval_shell(judge, SHELL_BASH, content,
                   &(struct strings){(const char **)call->words, call->count, 0});
}

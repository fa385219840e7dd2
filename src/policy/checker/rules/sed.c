/* sed: its script is read for the commands that write or run something. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/target.h"

#include <string.h>

/* Each of these returns what follows, or NULL if the script is not understood. */

static const char *skip_set(const char *at)
{
    at += *at == '^';
    at += *at == ']';
    while (at && *at && *at != ']') {
        if (*at == '[' && at[1] && strchr(":.=", at[1]))
            at = strchr(at + 2, ']');
        at += at != NULL;
    }
    return at && *at ? at : NULL;
}

static const char *skip_delimited(const char *at, char delimiter, bool is_regex)
{
    while (at && *at && *at != delimiter) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == '[' && is_regex)
            at = skip_set(at + 1);
        at = at ? at + 1 : NULL;
    }
    return at && *at ? at + 1 : NULL;
}

static const char *skip_addresses(const char *at)
{
    while (at) {
        at += strspn(at, " \t\n;0123456789$,~+!" MARK_NUMBER);
        if (*at == '\\' && at[1])
            at = skip_delimited(at + 2, at[1], true);
        else if (*at == '/')
            at = skip_delimited(at + 1, '/', true);
        else
            break;
        at = at ? at + strspn(at, "IM") : NULL;
    }
    return at;
}

static const char *judge_rest_of_line(struct judge *judge, char command, const char *at)
{
    at += strspn(at, " \t");
    size_t length = strcspn(at, "\n");
    const char *text = arena_copy_bytes(judge->arena, at, length);
    if (command == 'e') {
        report_unknown(judge, "script-executes", "runs a command from its script");
        eval_shell(judge, SHELL_BASH, text, NULL);
    } else if (command == 'w' || command == 'W') {
        target_judge(judge, text, ACTION_OVERWRITE);
    }
    return at + length;
}

static const char *judge_substitution(struct judge *judge, char command, const char *at)
{
    char delimiter = *at;
    if (!delimiter)
        return NULL;
    at = skip_delimited(skip_delimited(at + 1, delimiter, command == 's'), delimiter, false);
    for (; at && command == 's' && *at && strchr("gpiImMe0123456789 ", *at); at++)
        if (*at == 'e')
            report_unknown(judge, "script-executes", "runs what it substitutes as a command");
    return at;
}

static const char *skip_text(const char *at)
{
    while (*at && *at != '\n')
        at += *at == '\\' && at[1] ? 2 : 1;
    return at;
}

static const char *skip_label(const char *at)
{
    at += strspn(at, " \t");
    return at + strcspn(at, "; \t\n}");
}

static bool judge_script_text(struct judge *judge, const char *at)
{
    while ((at = skip_addresses(at)) && *at) {
        char command = *at++;
        if (strchr("sy", command))
            at = judge_substitution(judge, command, at);
        else if (strchr("wWerR#", command))
            at = judge_rest_of_line(judge, command, at);
        else if (strchr("aic", command))
            at = skip_text(at);
        else if (strchr(":btT", command))
            at = skip_label(at);
        else if (!strchr("{}=dDgGhHlnNpPqQxzF", command))
            return false;
    }
    return at != NULL;
}

void sed_judge(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    struct strings scripts = {0};
    size_t first = 0;
    EACH (option, &args.options)
        if (option->value && args_is(option, "-e --expression"))
            strings_add(judge->arena, &scripts, option->value);
    bool edits = args_has(&args, "-i --in-place");
    /* BSD's sed takes the suffix as a word of its own. */
    first += edits && args.operands.count > 1 && !*args_operand(&args, 0);
    if (!scripts.count && !args_has(&args, "-f --file"))
        strings_add(judge->arena, &scripts, args_operand(&args, first++));
    const char *script = strings_join(judge->arena, &scripts, "\n");
    if (!judge_script_text(judge, script) || value_has(script, MARKS_UNKNOWN MARKS_WILD))
        report_unknown(judge, "unknown-script", "has a script that cannot be followed");
    if (edits && first >= args.operands.count)
        report_unknown(judge, "option", "is not read-only with -i");
    for (size_t i = first; edits && i < args.operands.count; i++)
        target_judge(judge, args.operands.items[i], ACTION_EDIT);
}

/* awk: its program is read for system(), pipes and redirected printing. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/target.h"

#include <ctype.h>
#include <string.h>

struct scanner {
    struct judge *judge;
    const char *at;
    bool after_value; /* so a slash divides */
    bool printing;
    size_t open;       /* brackets */
    size_t print_open; /* of those, how many were open at the print */
    size_t head_open;  /* the same at an if, for or while, plus one */
};

/* From an opening quote or slash to just past the closing one. */
static const char *skip_quoted(const char *at)
{
    char quote = *at++;
    bool in_set = false;
    for (; *at && *at != '\n' && (*at != quote || in_set); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (quote == '/' && (*at == '[' || *at == ']'))
            in_set = *at == '[';
    }
    return *at == quote ? at + 1 : NULL;
}

/* The string that comes next, if it is all there is of an expression. */
static const char *next_string(struct scanner *scanner)
{
    const char *start = scanner->at + strspn(scanner->at, " \t(");
    const char *end = *start == '"' ? skip_quoted(start) : NULL;
    if (!end)
        return MARK_UNKNOWN;
    bool whole = strchr(");}\n", end[strspn(end, " \t")]) != NULL;
    return arena_format(scanner->judge->arena, "%.*s%s", (int)(end - start - 2), start + 1,
                        whole ? "" : MARK_UNKNOWN);
}

static void judge_command(struct scanner *scanner)
{
    report_unknown(scanner->judge, "script-executes", "runs a command from its program");
    eval_shell(scanner->judge, SHELL_BASH, next_string(scanner), NULL);
}

static void read_name(struct scanner *scanner)
{
    /* A number may run straight into a name. */
    size_t digits = strspn(scanner->at, "0123456789");
    size_t length = digits ? digits : text_name_length(scanner->at, "_");
    const char *name = arena_copy_bytes(scanner->judge->arena, scanner->at, length);
    scanner->at += length;
    scanner->after_value = !value_listed(name, "print printf return else do in case exit");
    if (text_ends_with(name, "system"))
        judge_command(scanner);
    if (value_listed(name, "if for while") && !scanner->head_open)
        scanner->head_open = scanner->open + 1;
    if (value_listed(name, "print printf")) {
        scanner->printing = true;
        scanner->print_open = scanner->open;
    }
}

static void read_sign(struct scanner *scanner)
{
    char sign = *scanner->at++;
    bool twice = *scanner->at == sign && strchr("|+->", sign);
    bool was_value = scanner->after_value;
    scanner->at += twice;
    scanner->after_value =
        strchr(")]" MARK_NUMBER, sign) || (twice && strchr("+-", sign) && was_value);
    if (sign == '(')
        scanner->open++;
    if (sign == ')' && scanner->open && scanner->open-- == scanner->head_open) {
        scanner->head_open = 0;
        scanner->after_value = false;
    }
    if (sign == ';' || sign == '}' || (sign == '\n' && was_value))
        scanner->printing = false;
    if (sign == '|' && !twice)
        judge_command(scanner);
    if (sign == '@')
        report_unknown(scanner->judge, "script-executes", "loads or calls code that is not known");
    if (sign == '>' && scanner->printing && scanner->open <= scanner->print_open)
        target_judge(scanner->judge, next_string(scanner), twice ? ACTION_WRITE : ACTION_OVERWRITE);
}

static void judge_program(struct judge *judge, const char *program)
{
    struct scanner scanner = {.judge = judge, .at = program};
    while (scanner.at && *scanner.at && judge_spend(judge, 2)) {
        char byte = *scanner.at;
        if (byte == ' ' || byte == '\t' || byte == '\\') {
            scanner.at += byte == '\\' && scanner.at[1] == '\n' ? 2 : 1;
        } else if (byte == '#') {
            scanner.at = strchrnul(scanner.at, '\n');
        } else if (byte == '"' || (byte == '/' && !scanner.after_value)) {
            scanner.at = skip_quoted(scanner.at);
            scanner.after_value = true;
        } else if (isalnum((unsigned char)byte) || byte == '_') {
            read_name(&scanner);
        } else {
            read_sign(&scanner);
        }
    }
    if (!scanner.at || value_has(program, MARKS_UNKNOWN MARKS_WILD) || strstr(program, "/inet") ||
        strstr(program, "system("))
        report_unknown(judge, "unknown-script", "has a program that may do more than read");
}

void awk_judge(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *other =
        args_other(&args, "-F -v -e --field-separator --assign --source --posix --csv");
    bool has_program = args_has(&args, "-e -f -E --source --file");
    args_check_unsure(judge, &args);
    if (other)
        report_unknown(judge, "option", "may do more than read with %s", other);
    EACH (option, &args.options)
        if (option->value && args_is(option, "-e --source"))
            judge_program(judge, option->value);
    if (!has_program)
        judge_program(judge, args_operand(&args, 0));
    for (size_t i = !has_program; i < args.operands.count; i++)
        if (text_equal(args_value(&args, "-i --include"), "inplace"))
            target_judge(judge, args.operands.items[i], ACTION_EDIT);
}

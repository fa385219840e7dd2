/* Readers whose output matters, since it can become a target or a script. */
#include "base/path.h"
#include "policy/checker/bash/parser.h"
#include "policy/checker/disk.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"

#include <string.h>

static const char *unescape(struct judge *judge, const char *text, size_t length,
                            enum escape_style style)
{
    return dollar_unescape(judge->arena, text, length, style);
}

/* Zsh's print has options that set variables and run code. Returns where its text starts. */
static size_t check_print(struct judge *judge, const struct call *call, size_t first)
{
    const char *word = first < call->count ? call->words[first] : "";
    bool dashes = text_equal(word, "--");
    if (judge->dialect != judge_dialect(SHELL_ZSH) || (*word == '-' && !dashes))
        report_unknown(judge, "unknown-program", "is not known to be read-only");
    return first + dashes;
}

void printers_echo(struct judge *judge, struct call *call)
{
    bool newline = true;
    bool escapes = judge->dialect == judge_dialect(SHELL_ZSH);
    size_t first = 1;
    for (; first < call->count; first++) {
        const char *word = call->words[first];
        if (*word != '-' || !word[1] ||
            word[1 + strspn(word + 1, *call->name == 'p' ? "nrl" : "neE")])
            break;
        newline &= !strchr(word, 'n');
        escapes |= strchr(word, 'e') != NULL;
    }
    if (*call->name == 'p')
        first = check_print(judge, call, first);
    for (size_t i = first; i < call->count && judge->output; i++) {
        const char *word = call->words[i];
        stream_print(judge, i > first ? " " : "");
        stream_print(judge, escapes ? unescape(judge, word, strlen(word), ESCAPES_ECHO) : word);
        /* Which echo reads backslashes depends on the shell that is installed as sh. */
        if (!escapes && judge->shell_level && strchr(word, '\\'))
            stream_print(judge, MARK_UNKNOWN);
    }
    stream_print(judge, newline ? "\n" : "");
    call->outcome = OUTCOME_TRUE;
}

/* Prints the format once, and returns the index of the next argument. */
static size_t print_format(struct judge *judge, const struct call *call, const char *format,
                           size_t next)
{
    while (*format && judge_spend(judge, 4)) {
        size_t length = strcspn(format, "%");
        stream_print(judge, unescape(judge, format, length, ESCAPES_FORMAT));
        if (!*(format += length))
            break;
        size_t flags = strspn(++format, "-+ #0123456789.*");
        char kind = format[flags];
        format += flags + (kind != '\0');
        const char *value = kind == '%' ? "%" : next < call->count ? call->words[next++] : "";
        if (kind == 'b' && !flags)
            value = unescape(judge, value, strlen(value), ESCAPES_ECHO);
        else if (kind == 'd' && (flags || !value_is_number(value) || *value == '0'))
            value = MARK_NUMBER;
        else if (flags || !strchr("sd%", kind))
            value = value_blurred(value);
        stream_print(judge, value);
    }
    return next;
}

void printers_printf(struct judge *judge, struct call *call)
{
    size_t first = 1 + (call->count > 1 && text_equal(call->words[1], "--"));
    if (first >= call->count)
        return;
    const char *format = call->words[first];
    if (strstr(format, "%n"))
        report_unknown(judge, "variable", "sets a variable with %%n");
    if (!judge->output)
        return;
    stream_print(judge, "");
    size_t next = first + 1;
    for (size_t before = 0; next > before && (!before || next < call->count);) {
        before = next;
        next = print_format(judge, call, format, next);
    }
}

void printers_cat(struct judge *judge, struct call *call)
{
    if (!judge->output)
        return;
    struct args args = args_read(judge, call);
    if (args.options.count)
        return;
    if (!args.operands.count)
        strings_add(judge->arena, &args.operands, "-");
    EACH (file, &args.operands) {
        const char *content = stream_content(judge, *file);
        stream_print(judge, content ? content : MARK_UNKNOWN "\n");
    }
}

/* Some of the input's lines, in some order. With `all`, as good as all of them. */
static void print_selection(struct judge *judge, bool all)
{
    if (!judge->input || !judge->output)
        return;
    char *lines = arena_copy(judge->arena, judge->input);
    for (char *at = lines; !all && (at = strstr(at, MARK_STAR "\n"));)
        *at = *MARK_SOME;
    if (!value_has(lines, MARKS_WILD MARK_NUMBER))
        stream_print_line(judge, MARK_UNKNOWN);
    stream_print(judge, lines);
}

void printers_lines(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (!args.operands.count && !args_has(&args, "-c --bytes -i -e"))
        print_selection(judge, !value_listed(call->name, "head tail"));
}

void printers_grep(struct judge *judge, struct call *call)
{
    if (!judge->output && !call->rule->unsafe)
        return;
    struct args args = args_read(judge, call);
    size_t first = !args_has(&args, "-e -f --regexp --files");
    if (args_has(&args, "-l --files-with-matches --files-without-match")) {
        if (args.operands.count <= first)
            stream_print_line(judge, MARK_DEEP "/" MARK_SOME);
        for (size_t i = first; i < args.operands.count; i++)
            stream_print_line(
                judge, path_join(judge->arena, args.operands.items[i], MARK_DEEP "/" MARK_SOME));
    } else if (args.operands.count <= first + 1 && args_has(&args, "-c") &&
               !args_other(&args, "-c -v -i -E -F -e -w -x")) {
        stream_print_line(judge, MARK_NUMBER);
    } else if (args.operands.count <= first && !args_other(&args, "-v -i -E -F -P -e -w -x -z")) {
        print_selection(judge, args_has(&args, "-v"));
    }
}

void printers_ls(struct judge *judge, struct call *call)
{
    if (!judge->output)
        return;
    struct args args = args_read(judge, call);
    if (args_other(&args, "-1 -a -A -d -t -r -S -U -v"))
        return;
    if (!args.operands.count)
        stream_print_line(judge, MARK_STAR);
    EACH (operand, &args.operands) {
        bool itself = args_has(&args, "-d") || !value_is_exact(*operand);
        stream_print_line(judge, itself ? *operand : MARK_SOME);
        if (!itself && !target_is_folder(judge, *operand) && strchr(path_name(*operand), '.'))
            stream_print_line(judge, *operand);
    }
}

void printers_number(struct judge *judge, struct call *call)
{
    if (!judge->output)
        return;
    struct args args = args_read(judge, call);
    bool counts = *call->name == 'w'   ? !args.operands.count && !args_other(&args, "-l -c -w -m")
                  : *call->name == 'i' ? args.options.count && !args_other(&args, "-u -g")
                                       : !args_other(&args, "-w -x --all");
    if (counts)
        stream_print_line(judge, MARK_NUMBER);
}

static const char *without_end_slashes(struct judge *judge, const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return arena_copy_bytes(judge->arena, path, length);
}

static const char *base_name(struct judge *judge, const char *path, const char *suffix)
{
    const char *name = text_equal(path, "/") ? path : path_name(path);
    if (!text_ends_with(name, suffix) || text_equal(name, suffix))
        return name;
    return arena_copy_bytes(judge->arena, name, strlen(name) - strlen(suffix));
}

void printers_path(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *path = without_end_slashes(judge, args_operand(&args, 0));
    bool is_basename = *call->name == 'b';
    if (!judge->output || value_has(path, MARKS_UNKNOWN) || args_other(&args, "-f -e -m") ||
        !args.operands.count || args.operands.count > 1U + is_basename)
        return;
    if (is_basename) {
        stream_print_line(judge, base_name(judge, path, args_operand(&args, 1)));
    } else if (*call->name == 'd') {
        stream_print_line(judge, path_parent(judge->arena, path));
    } else if (*path && (args.options.count || text_equal(call->name, "realpath"))) {
        path = target_path(judge, path);
        stream_print_line(judge, *path == '/' ? disk_resolve(judge, path, true) : MARK_UNKNOWN);
    }
}

void printers_list_programs(struct judge *judge, const struct strings *names)
{
    EACH (name, names)
        stream_print_line(judge, arena_format(judge->arena, "/" MARK_SOME "/bin/%s", *name));
}

void printers_which(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    printers_list_programs(judge, &args.operands);
}

void printers_base64(struct judge *judge, struct call *call)
{
    static const char alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    struct args args = args_read(judge, call);
    if (!args_has(&args, "-d -D --decode") || args.operands.count || !judge->input ||
        !value_is_exact(judge->input))
        return;
    AUTO_BUFFER struct buffer decoded = {0};
    unsigned bits = 0;
    unsigned count = 0;
    for (const char *at = judge->input; *at; at++) {
        const char *digit = strchr(alphabet, *at);
        if (!digit) {
            count = *at == '\n' ? count : 0;
            continue;
        }
        bits = (bits << 6 | (unsigned)(digit - alphabet)) & 0xffff;
        if ((count += 6) < 8)
            continue;
        count -= 8;
        char byte = (char)(bits >> count);
        buffer_add(&decoded, byte ? &byte : MARK_UNKNOWN, 1);
    }
    stream_print(judge, value_from_text(judge->arena, buffer_copy(judge->arena, &decoded)));
}

void printers_mktemp(struct judge *judge, UNUSED struct call *call)
{
    /* Each gets a name of its own, so that what is stored in one is not taken for another's. */
    stream_print_line(judge, arena_format(judge->arena, "/tmp/tmp%zu." MARK_FRESH,
                                          judge->verdict->commands.count));
}

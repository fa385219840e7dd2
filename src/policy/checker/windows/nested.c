/* Shells that are started as programs: cmd, powershell, pwsh and wsl. */
#include "policy/checker/disk.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/windows/windows.h"

#include <ctype.h>
#include <string.h>

static void run_input(struct judge *judge, enum shell_kind shell)
{
    if (judge->input)
        eval_shell(judge, shell, judge->input, NULL);
    else
        report_unknown(judge, "unknown-script", "reads its commands from its input");
}

bool nested_run_file(struct judge *judge, const char *file)
{
    static const char *const endings[] = {"", ".bat", ".cmd", ".exe", ".ps1"};
    for (size_t i = 0; judge->files.count && i < COUNT_OF(endings); i++) {
        const char *name = arena_format(judge->arena, "%s%s", file, endings[i]);
        const char *content = stream_content(judge, name);
        if (!content)
            continue;
        bool is_powershell = strcasestr(windows_leaf(name), ".ps");
        report_unknown(judge, "unknown-script", "is a script that the command wrote");
        eval_shell(judge, is_powershell ? SHELL_POWERSHELL : SHELL_CMD, content, NULL);
        return true;
    }
    return false;
}

/* CMD drops the first quote and the last, unless they only hold a program's path. */
static const char *strip_outer_quotes(struct arena *arena, const char *text)
{
    if (*text != '"')
        return text;
    const char *last = strrchr(text, '"');
    const char *inside =
        arena_copy_bytes(arena, text + 1, last > text ? (size_t)(last - text - 1) : 0);
    bool is_path = isalpha((unsigned char)inside[0]) && inside[1] == ':' &&
                   !strpbrk(inside, "\"&<>|^/") && strchr(inside, '\\');
    return is_path ? text : arena_format(arena, "%s%s", inside, last + 1);
}

void nested_cmd_line(struct judge *judge, const char *line)
{
    const char *at = line;
    /* Git Bash has its users double the slash. */
    while ((at = strchr(at, '/')) && !(at[1] && strchr("cCkKrR", at[1])))
        at++;
    if (at) {
        at += 2 + strspn(at + 2, " \t");
        eval_shell(judge, SHELL_CMD, strip_outer_quotes(judge->arena, at), NULL);
    } else if (value_is_exact(line)) {
        run_input(judge, SHELL_CMD);
    } else {
        eval_shell(judge, SHELL_CMD, value_blurred(line), NULL);
    }
}

void nested_cmd(struct judge *judge, struct call *call)
{
    nested_cmd_line(judge, windows_join(judge->arena, call->words + 1, call->count - 1));
}

enum option_kind { SWITCH, VALUED, COMMAND, ENCODED, FILE_NAME, FOLDER, UNREAD };

/* Any start of a name will do; the first that matches wins. */
static const struct {
    const char *name;
    enum option_kind kind;
} powershell_options[] = {
    {"command", COMMAND},
    {"commandwithargs", COMMAND},
    {"cwa", COMMAND},
    {"encodedcommand", ENCODED},
    {"ec", ENCODED},
    {"file", FILE_NAME},
    {"executionpolicy", VALUED},
    {"ep", VALUED},
    {"windowstyle", VALUED},
    {"workingdirectory", FOLDER},
    {"wd", FOLDER},
    {"interactive", SWITCH},
    {"inputformat", VALUED},
    {"if", VALUED},
    {"outputformat", VALUED},
    {"of", VALUED},
    {"noprofile", SWITCH},
    {"nologo", SWITCH},
    {"noninteractive", SWITCH},
    {"noexit", SWITCH},
    {"sta", SWITCH},
    {"mta", SWITCH},
    {"login", SWITCH},
    {"version", VALUED},
};

static enum option_kind find_option(struct arena *arena, const char *word)
{
    const char *name = text_lower(arena, word + strspn(word, "-/"));
    for (size_t i = 0; i < COUNT_OF(powershell_options); i++)
        if (*name && text_starts_with(powershell_options[i].name, name))
            return powershell_options[i].kind;
    return UNREAD;
}

static void run_script(struct judge *judge, enum option_kind kind, const struct strings *words)
{
    const char *first = words->count ? words->items[0] : "-";
    const char *content = kind == FILE_NAME ? stream_content(judge, first) : NULL;
    if (text_equal(first, "-"))
        run_input(judge, SHELL_POWERSHELL);
    else if (kind == COMMAND)
        eval_shell(judge, SHELL_POWERSHELL, strings_join(judge->arena, words, " "), NULL);
    else if (kind == ENCODED)
        eval_shell(judge, SHELL_POWERSHELL, windows_decode(judge->arena, first), NULL);
    else if (content)
        eval_shell(judge, SHELL_POWERSHELL, content, words);
    else
        report_unknown(judge, "unknown-script", "runs the script %s", first);
}

static bool is_option(const char *word)
{
    return (*word == '-' || *word == '/') && word[1] && !strpbrk(word + 1, "/. ");
}

void nested_powershell(struct judge *judge, struct call *call)
{
    size_t mark = scope_mark(judge);
    enum option_kind kind = text_starts_with(call->name, "pwsh") ? FILE_NAME : COMMAND;
    size_t at = 1;
    while (at < call->count && is_option(call->words[at])) {
        const char *word = call->words[at++];
        enum option_kind option = find_option(judge->arena, word);
        if (option == COMMAND || option == ENCODED || option == FILE_NAME) {
            kind = option;
            break;
        }
        if (option == UNREAD)
            report_unknown(judge, "unknown-option", "is given %s", word);
        if (option == FOLDER && at < call->count)
            scope_change_folder(judge, call->words[at]);
        at += option == VALUED || option == FOLDER;
    }
    struct strings rest = {0};
    for (; at < call->count; at++)
        strings_add(judge->arena, &rest, call->words[at]);
    run_script(judge, kind, &rest);
    scope_undo(judge, mark);
}

void nested_wsl(struct judge *judge, struct call *call)
{
    report_unknown(judge, "other-system", "acts in a Linux distribution");
    disk_distrust(judge, "/");
    struct strings rest = {0};
    bool direct = false;
    for (size_t at = 1; at < call->count; at++) {
        const char *word = call->words[at];
        if (rest.count || *word != '-')
            strings_add(judge->arena, &rest, word);
        else if (text_equal(word, "--unregister"))
            report_danger(judge, "disk", HARM_SYSTEM, "deletes a distribution with all its files");
        else if (value_listed(word, "-d --distribution -u --user --cd --shell-type"))
            at++;
        else
            direct |= value_listed(word, "-e --exec");
    }
    if (rest.count)
        eval_shell(judge, SHELL_BASH,
                   direct ? strings_quote(judge->arena, &rest)
                          : windows_join(judge->arena, rest.items, rest.count),
                   NULL);
}

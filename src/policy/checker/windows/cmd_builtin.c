/* The commands that CMD itself has. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/stream.h"
#include "policy/checker/windows/windows.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

struct use {
    struct judge *judge;
    const char *line;     /* all that follows the name */
    const char *switches; /* the first letter of each, in lower case */
    struct strings paths; /* the other arguments, without quotes */
};

/* "/s", "/s/q", "/a:-d" or "/ah", but no path that is written with slashes. */
static bool read_switches(const char *token, struct buffer *letters)
{
    size_t before = letters->length;
    while (*token == '/') {
        size_t length = strcspn(token + 1, "/");
        char letter = (char)tolower((unsigned char)token[1]);
        if (!length ||
            (length > 1 && token[2] != ':' && !(strchr("aot-", letter) && length <= 3)) ||
            strncasecmp(token, "/tmp", 4) == 0 || strncasecmp(token, "/opt", 4) == 0)
            break;
        buffer_add_char(letters, letter);
        token += 1 + length;
    }
    if (*token)
        buffer_truncate(letters, before);
    return !*token;
}

static struct use read_use(struct judge *judge, const char *line)
{
    struct use use = {.judge = judge, .line = line};
    AUTO_BUFFER struct buffer letters = {0};
    struct strings tokens = windows_tokens(judge->arena, line, " \t,;=");
    EACH (token, &tokens) {
        const char *path = windows_unquote(judge->arena, *token);
        /* Switches may also be joined to the end of a path: "build/s/q". */
        const char *slash = strchr(path, '/');
        if (slash && path == *token && (slash == path || strchr("sqfSQF", slash[1])) &&
            read_switches(slash, &letters))
            path = arena_copy_bytes(judge->arena, path, (size_t)(slash - path));
        if (*path)
            strings_add(judge->arena, &use.paths, path);
    }
    use.switches = buffer_copy(judge->arena, &letters);
    return use;
}

static void report_write(const struct use *use)
{
    report_unknown(use->judge, "writes", "is not read-only");
}

static void run_nothing(const struct use *use)
{
    stream_print(use->judge, "");
}

static void run_exit(const struct use *use)
{
    use->judge->jumped = use->judge->unreachable = true;
}

static void run_echo(const struct use *use)
{
    stream_print_line(use->judge, use->line + (*use->line && strchr(".:(", *use->line)));
}

static void run_type(const struct use *use)
{
    EACH (path, &use->paths) {
        const char *content = stream_content(use->judge, *path);
        stream_print(use->judge, content ? content : MARK_WORDS);
    }
}

static void run_dir(const struct use *use)
{
    struct judge *judge = use->judge;
    bool deep = strchr(use->switches, 's');
    if (!strchr(use->switches, 'b') || !judge->output)
        return;
    for (size_t i = 0; i < LARGER(use->paths.count, 1); i++) {
        const char *path = use->paths.count ? use->paths.items[i] : ".";
        const char *listing = !strpbrk(path, "*?") && (!deep || target_is_folder(judge, path))
                                  ? windows_listing(judge, path, "*", deep)
                              : deep ? windows_search(judge, path)
                                     : windows_pattern(judge, path);
        /* Without /s it prints bare names. */
        stream_print_line(judge, deep ? listing : windows_leaf(listing));
    }
}

static void run_cd(const struct use *use)
{
    /* Its argument may hold spaces without quotes. */
    if (use->paths.count)
        scope_change_folder(use->judge, strings_join(use->judge->arena, &use->paths, " "));
    else
        stream_print_line(use->judge, scope_folder(use->judge));
}

static void run_pushd(const struct use *use)
{
    windows_push_folder(use->judge);
    run_cd(use);
}

static void run_popd(const struct use *use)
{
    windows_pop_folder(use->judge);
}

static void run_set(const struct use *use)
{
    struct judge *judge = use->judge;
    const char *at = use->line;
    char mode = *at == '/' && at[1] ? (char)tolower((unsigned char)at[1]) : 0;
    at += mode ? 2 + strspn(at + 2, " ") : 0;
    const char *end = *at == '"' && strrchr(at, '"') > at ? strrchr(at, '"') : at + strlen(at);
    at += *at == '"';
    const char *equals = memchr(at, '=', (size_t)(end - at));
    if (!equals)
        return;
    const char *name = arena_copy_bytes(judge->arena, at, (size_t)(equals - at));
    const char *value = arena_copy_bytes(judge->arena, equals + 1, (size_t)(end - equals - 1));
    if (mode == 'p' && !*name) {
        stream_print(judge, value);
        return;
    }
    if (mode)
        value = mode == 'a' ? MARK_NUMBER : judge->input ? value_blurred(judge->input) : MARK_WORDS;
    if (!value_is_exact(name))
        report_unknown(judge, "environment", "sets a variable whose name is not known");
    scope_set(judge, text_upper(judge->arena, name), *value ? value : NULL);
    scope_export(judge, text_upper(judge->arena, name));
}

/* Alone, or with /t, these only print. */
static void run_setting(const struct use *use)
{
    if (*use->line && strcasecmp(use->line, "/t") != 0)
        report_unknown(use->judge, "changes-system", "changes a setting");
}

static void run_del(const struct use *use)
{
    struct judge *judge = use->judge;
    bool deep = strchr(use->switches, 's');
    report_write(use);
    EACH (path, &use->paths) {
        const char *files = target_is_folder(judge, *path)
                                ? windows_listing(judge, *path, "*", deep)
                            : deep && !value_has(*path, MARKS_ALL) ? windows_search(judge, *path)
                                                                   : windows_pattern(judge, *path);
        target_judge(judge, files, ACTION_DELETE);
    }
}

static void run_rd(const struct use *use)
{
    report_write(use);
    /* Without /s it removes only an empty folder. */
    enum action action = strchr(use->switches, 's') ? ACTION_DELETE_TREE : ACTION_WRITE;
    EACH (path, &use->paths)
        target_judge(use->judge, windows_pattern(use->judge, *path), action);
}

static void run_create(const struct use *use)
{
    report_write(use);
    if (use->paths.count)
        target_judge(use->judge, use->paths.items[0], ACTION_WRITE);
}

static void transfer(const struct use *use, bool moves)
{
    size_t count = use->paths.count;
    report_write(use);
    if (count)
        windows_transfer(use->judge, use->paths.items[0],
                         count > 1 ? use->paths.items[count - 1] : ".", moves);
}

static void run_copy(const struct use *use)
{
    transfer(use, false);
}

static void run_move(const struct use *use)
{
    transfer(use, true);
}

static void run_ren(const struct use *use)
{
    report_write(use);
    if (use->paths.count)
        target_judge(use->judge, windows_pattern(use->judge, use->paths.items[0]), ACTION_MOVE);
}

static void run_call(const struct use *use)
{
    /* A label's commands are judged where they stand. */
    if (*use->line != ':')
        eval_text(use->judge, use->line);
}

static void run_start(const struct use *use)
{
    struct judge *judge = use->judge;
    struct strings tokens = windows_tokens(judge->arena, use->line, " \t");
    size_t mark = scope_mark(judge);
    size_t at = 0;
    report_unknown(judge, "starts-program", "opens a program or a file");
    for (bool titled = false; at < tokens.count; at++) {
        const char *token = tokens.items[at];
        const char *lower = text_lower(judge->arena, token);
        if (text_equal(lower, "/d") && at + 1 < tokens.count)
            scope_change_folder(judge, windows_unquote(judge->arena, tokens.items[++at]));
        else if (value_listed(lower, "/node /affinity /machine"))
            at++;
        else if (*token == '"' && !titled)
            titled = true;
        else if (*token != '/')
            break;
    }
    if (at < tokens.count) {
        tokens.items[at] = windows_unquote(judge->arena, tokens.items[at]);
        simple_command_start_builtin(judge, tokens.items + at, tokens.count - at);
    }
    scope_undo(judge, mark);
}

static const struct {
    const char *names;
    void (*run)(const struct use *use);
} builtins[] = {
    {"echo", run_echo},
    {"exit", run_exit},
    {"dir", run_dir},
    {"type", run_type},
    {"cd chdir", run_cd},
    {"pushd", run_pushd},
    {"popd", run_popd},
    {"set", run_set},
    {"cls ver vol title color pause goto shift setlocal endlocal rem break", run_nothing},
    {"path date time assoc ftype prompt verify", run_setting},
    {"del erase", run_del},
    {"rd rmdir", run_rd},
    {"md mkdir mklink", run_create},
    {"copy", run_copy},
    {"move", run_move},
    {"ren rename", run_ren},
    {"call", run_call},
    {"start", run_start},
};

bool cmd_builtin_judge(struct judge *judge, struct call *call)
{
    struct arena *arena = judge->arena;
    const struct strings rest = {.items = (const char **)call->words + 1, .count = call->count - 1};
    const char *line = strings_join(arena, &rest, " ");
    if (!judge_spend(judge, 8 * strlen(line)))
        return true;
    const char *name = text_lower(arena, call->words[0]);
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (value_listed(name, builtins[i].names)) {
            struct use use = read_use(judge, line);
            if (!text_equal(line, "/?"))
                builtins[i].run(&use);
            return true;
        }
    }
    if (windows_run_local(judge, call))
        return true;
    if (value_listed(name, "cmd cmd.exe c:\\windows\\system32\\cmd.exe")) {
        nested_cmd_line(judge, line);
        return true;
    }
    struct strings words = windows_split(arena, arena_format(arena, "name %s", line));
    words.items[0] = call->words[0];
    call->words = words.items;
    call->count = words.count;
    return programs_judge(judge, call);
}

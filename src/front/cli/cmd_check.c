#include "base/file.h"
#include "base/unicode.h"
#include "formats/json_lenient.h"
#include "formats/redact.h"
#include "formats/secret.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "policy/gate/rule_match.h"

#include <stdio.h>
#include <string.h>

/* Room for the longest command that is judged, even with every byte escaped. */
enum { LONGEST_LINE = 8 * 1024 * 1024, READ_SIZE = 64 * 1024 };

static const struct {
    char name[11];
    enum shell_kind kind;
} shells[] = {
    {"bash", SHELL_BASH},       {"sh", SHELL_BASH},
    {"zsh", SHELL_ZSH},         {"powershell", SHELL_POWERSHELL},
    {"pwsh", SHELL_POWERSHELL}, {"cmd", SHELL_CMD},
};

struct checker {
    struct judge_context context;
    struct strings environment;
    struct strings secrets; /* the values of variables, which expansion would bring to light */
    enum shell_kind shell;
    const struct settings *settings;
    struct rule_matches rules; /* of the command that was judged last */
};

static bool choose_shell(const char *name, enum shell_kind *shell, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(shells); i++) {
        if (strcasecmp(name, shells[i].name) == 0) {
            *shell = shells[i].kind;
            return true;
        }
    }
    return error_set(error, "no shell is called \"%s\"; use bash, zsh, powershell or cmd", name);
}

static void add_variable(struct arena *arena, struct checker *checker, const char *pair)
{
    const char *sign = strchr(pair, '=');
    if (!sign)
        return;
    strings_add(arena, &checker->environment, pair);
    if (sign[1] && sign[1] != '/' &&
        (secret_has_name(arena_copy_bytes(arena, pair, (size_t)(sign - pair))) ||
         secret_has_shape(sign + 1)))
        strings_add(arena, &checker->secrets, sign + 1);
}

static const char *masked(struct arena *arena, const struct checker *checker, const char *text)
{
    EACH (secret, &checker->secrets)
        if (strstr(text, *secret))
            return redact_text(arena, &checker->secrets, text);
    return text;
}

static void put_list(struct arena *arena, const struct checker *checker, struct json *parent,
                     const char *key, const struct strings *list)
{
    struct json *array = json_put_array(arena, parent, key);
    EACH (item, list)
        json_put_text(arena, array, NULL, masked(arena, checker, *item));
}

static struct json *as_json(struct arena *arena, const struct checker *checker,
                            const struct verdict *verdict)
{
    struct json *root = json_new(arena, JSON_OBJECT);
    json_put_text(arena, root, "class", judge_class_name(verdict->class));
    json_put_bool(arena, root, "parsed", verdict->parsed);
    put_list(arena, checker, root, "commands", &verdict->commands);
    struct json *findings = json_put_array(arena, root, "findings");
    EACH (finding, &verdict->findings) {
        struct json *item = json_put_object(arena, findings, NULL);
        json_put_text(arena, item, "rule", finding->rule);
        json_put_text(arena, item, "class", judge_class_name(finding->class));
        json_put_text(arena, item, "message", masked(arena, checker, finding->message));
        put_list(arena, checker, item, "targets", &finding->targets);
    }
    struct json *rules = checker->context.keeps_calls ? json_put_array(arena, root, "rules") : NULL;
    EACH (match, &checker->rules) {
        struct json *item = json_put(rules, NULL, command_rule_json(arena, match->item));
        json_put_text(arena, item, "command",
                      match->command ? masked(arena, checker, match->command) : NULL);
        json_put_bool(arena, item, "certain", match->is_certain);
    }
    return root;
}

/* Of `script`, or if that is NULL of `words`. */
static void find_rules(struct arena *arena, struct checker *checker, const char *script,
                       const struct strings *words, const struct verdict *verdict)
{
    if (!checker->context.keeps_calls)
        return;
    struct strings sole = judge_sole_command(arena, checker->shell, script, words);
    checker->rules = rule_match_find(arena, checker->settings, verdict, &sole);
}

static void print_text(struct arena *arena, const struct checker *checker,
                       const struct verdict *verdict)
{
    static const char colours[][3] = {
        [CLASS_SAFE] = "32", [CLASS_UNKNOWN] = "33", [CLASS_DANGEROUS] = "31"};
    const char *class = judge_class_name(verdict->class);
    if (line_uses_colour(STDOUT_FILENO))
        printf("\033[1;%sm%s\033[0m\n", colours[verdict->class], class);
    else
        puts(class);
    if (verdict->class == CLASS_SAFE)
        puts("  it only reads");
    EACH (finding, &verdict->findings)
        printf("  %s [%s]\n", line_printable(arena, masked(arena, checker, finding->message)),
               finding->rule);
    EACH (match, &checker->rules)
        printf("rule: %s\n",
               line_printable(arena, masked(arena, checker, rule_match_tell(arena, match))));
}

/* A line's own variables come first, so that they win. */
static bool add_line_variables(struct arena *arena, const struct json *variables,
                               const struct checker *shared, struct checker *checker,
                               struct error *error)
{
    if (!variables || variables->type == JSON_NULL)
        return true;
    if (variables->type != JSON_OBJECT)
        return error_set(error, "\"env\" must be an object");
    checker->environment = checker->secrets = (struct strings){0};
    JSON_EACH (variable, variables) {
        if (!json_text(variable))
            return error_set(error, "the value of %s in \"env\" must be a string", variable->key);
        add_variable(arena, checker, arena_format(arena, "%s=%s", variable->key, variable->text));
    }
    strings_add_all(arena, &checker->environment, &shared->environment);
    strings_add_all(arena, &checker->secrets, &shared->secrets);
    checker->context.environment = &checker->environment;
    return true;
}

static const struct json *read_request(struct arena *arena, const struct buffer *line,
                                       const struct checker *shared, struct checker *checker,
                                       struct error *error)
{
    if (line->length > LONGEST_LINE) {
        error_write(error, 0, "its command is longer than 1 MiB");
        return NULL;
    }
    struct json_document document;
    if (!json_lenient_parse(arena, buffer_text(line), line->length, &document, error) ||
        (document.root->type != JSON_OBJECT && !error_set(error, "it is no object"))) {
        error_append(error, "write one JSON object a line, each ended by LF or CR LF");
        return NULL;
    }
    const struct json *request = document.root;
    const struct json *command = json_get(request, "command");
    const struct json *shell = json_get(request, "shell");
    bool usable =
        (json_text(command) || error_set(error, "\"command\" must be a string")) &&
        (!shell || choose_shell(json_text(shell) ? shell->text : "", &checker->shell, error)) &&
        add_line_variables(arena, json_get(request, "env"), shared, checker, error);
    return usable ? command : NULL;
}

/* A bad line gets a verdict too, so that answers keep in step with questions. */
static void answer(const struct checker *shared, const struct buffer *line, struct buffer *out)
{
    AUTO_ARENA struct arena arena = {0};
    struct checker checker = *shared;
    struct verdict verdict = {.class = CLASS_UNKNOWN};
    struct error error;
    size_t mark = text_starts_with(buffer_text(line), "\xef\xbb\xbf") ? 3 : 0;
    if (mark + strspn(buffer_text(line) + mark, " \t\r") == line->length)
        return;
    const struct json *command = read_request(&arena, line, shared, &checker, &error);
    if (command)
        judge_script(&arena, &checker.context, checker.shell, command->text, command->length,
                     &verdict);
    else
        PUSH(&arena, &verdict.findings,
             (struct finding){.rule = "request",
                              .class = CLASS_UNKNOWN,
                              .message =
                                  arena_format(&arena, "the line cannot be used: %s", error.text)});
    if (command && strlen(command->text) == command->length)
        find_rules(&arena, &checker, command->text, NULL, &verdict);
    json_write(as_json(&arena, &checker, &verdict), JSON_ONE_LINE, out);
}

/* Answers go out before each wait for input, so a caller can ask one question at a time. */
static bool run_batch(struct arena *arena, const struct checker *checker, struct error *error)
{
    AUTO_BUFFER struct buffer line = {0};
    AUTO_BUFFER struct buffer out = {0};
    char *block = arena_alloc(arena, READ_SIZE);
    bool is_first = true;
    for (ssize_t length = 1; length; is_first = false) {
        length = TEMP_FAILURE_RETRY(read(STDIN_FILENO, block, READ_SIZE));
        if (length < 0)
            return error_errno(error, "cannot read standard input");
        if (is_first && unicode_is_utf16(block, (size_t)length))
            return error_set(error, "standard input is UTF-16; save it as UTF-8");
        for (const char *at = block, *end = block + length; at < end;) {
            const char *newline = memchr(at, '\n', (size_t)(end - at));
            if (line.length <= LONGEST_LINE)
                buffer_add(&line, at, (size_t)((newline ? newline : end) - at));
            if (!newline)
                break;
            answer(checker, &line, &out);
            buffer_truncate(&line, 0);
            at = newline + 1;
        }
        if (!length)
            answer(checker, &line, &out);
        if (!file_write_all(STDOUT_FILENO, buffer_text(&out), out.length))
            return error_errno(error, "cannot write to standard output");
        buffer_truncate(&out, 0);
    }
    return true;
}

static void judge_one(struct arena *arena, struct checker *checker,
                      const struct invocation *invocation, struct verdict *verdict)
{
    const char *script = invocation->script;
    /* Windows has no argument vectors: a shell there gets the words as one line. */
    if (!script && (checker->shell == SHELL_POWERSHELL || checker->shell == SHELL_CMD))
        script = strings_join(arena, &invocation->words, " ");
    if (script)
        judge_script(arena, &checker->context, checker->shell, script, strlen(script), verdict);
    else
        judge_words(arena, &checker->context, &invocation->words, verdict);
    find_rules(arena, checker, script, &invocation->words, verdict);
}

static int run(struct arena *arena, char **arguments)
{
    bool wants_json = false;
    bool batch = false;
    const char *shell = "bash";
    const struct own_option own[] = {{.name = "--json", .present = &wants_json},
                                     {.name = "--batch", .present = &batch},
                                     {.name = "--shell", .value = &shell},
                                     {0}};
    struct invocation invocation;
    struct checker checker = {0};
    struct verdict verdict;
    struct error error;
    if (!options_read_as(arena, arguments, own, OPTIONS_ANY_FOLDER, &invocation, &error) ||
        !choose_shell(shell, &checker.shell, &error) ||
        (batch + !!invocation.script + !!invocation.words.count != 1 &&
         !error_set(&error, "check takes one of -c SCRIPT, -- COMMAND... and --batch")))
        return say_error(&error);
    for (char **pair = environ; *pair; pair++)
        add_variable(arena, &checker, *pair);
    checker.context =
        (struct judge_context){.workspace = invocation.settings.workspace.identity,
                               .folder = invocation.settings.folder,
                               .home = invocation.settings.home,
                               .environment = &checker.environment,
                               .keeps_calls = rule_match_has_rules(&invocation.settings)};
    checker.settings = &invocation.settings;
    if (batch)
        return run_batch(arena, &checker, &error) ? 0 : say_error(&error);
    judge_one(arena, &checker, &invocation, &verdict);
    if (wants_json)
        subcommand_print_json(as_json(arena, &checker, &verdict), JSON_ONE_LINE);
    else
        print_text(arena, &checker, &verdict);
    return (int)verdict.class;
}

const struct subcommand cmd_check = {
    .name = "check",
    .usage = "[--shell NAME] [--json] (-c SCRIPT | -- COMMAND... | --batch)",
    .summary = "Say what a command would do, without running it",
    .details =
        "  --shell NAME  bash (the default), zsh, powershell or cmd\n"
        "  --json        As JSON\n"
        "  --batch       Read {\"shell\":..., \"command\":..., \"env\":{...}} from each line of\n"
        "                standard input, and write a JSON verdict for each\n"
        "\n"
        "The exit status is 0 for safe, 1 for unknown and 2 for dangerous; 0 with --batch.\n",
    .run = run,
};

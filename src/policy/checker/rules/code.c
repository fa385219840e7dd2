/* A look into a short program in Python, JavaScript, Perl, Ruby, PHP or the like, for the calls
 * that delete, overwrite or start something. It can only add findings: no program is safe. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/scope.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/target.h"

#include <string.h>

enum { LONGEST_EXPRESSION = 64 };

static const char tree_deleters[] =
    "rmtree remove_tree rm_rf rm_r remove_dir remove_entry "
    "remove_entry_secure rmSync rm rmdirSync removeSync emptyDirSync rimraf rimrafSync";
static const char file_deleters[] = "unlink unlinkSync remove delete rm_f";
static const char overwriters[] =
    "writeFileSync writeFile truncate truncateSync file_put_contents write_text write_bytes";
static const char starters[] = "system popen Popen run call check_call check_output getoutput exec "
                               "execSync execFileSync spawn spawnSync shell_exec passthru execute";
static const char fetchers[] = "urlopen requests fetch urllib httpx HTTP LWP URI";
static const char homes[] = "home homedir";
static const char environments[] = "environ getenv env ENV";
/* Names that only carry a path along. */
static const char carriers[] =
    "os path pathlib Path* join expanduser expandvars expand_path abspath "
    "resolve str File Dir process get glob f r b";

enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_STRING, TOKEN_SIGN };

struct token {
    enum token_kind kind;
    char sign; /* or a string's quote */
    const char *text;
};

struct program {
    struct judge *judge;
    VECTOR(struct token) tokens;
    struct map variables;
    bool has_backticks; /* that run a command */
    bool fetches;
};

static const char *read_string(struct program *program, const char *at)
{
    AUTO_BUFFER struct buffer text = {0};
    size_t quotes = at[1] == *at && at[2] == *at ? 3 : 1;
    const char *open = at;
    for (at += quotes; *at && strncmp(at, open, quotes) != 0; at++) {
        bool escaped = *at == '\\' && at[1] && strchr("\\'\"n", at[1]);
        at += escaped;
        buffer_add(&text, escaped && *at == 'n' ? "\n" : at, 1);
    }
    struct arena *arena = program->judge->arena;
    PUSH(arena, &program->tokens, (struct token){TOKEN_STRING, *open, buffer_copy(arena, &text)});
    return *at ? at + quotes : at;
}

static void read_tokens(struct program *program, const char *at, const char *comment)
{
    struct arena *arena = program->judge->arena;
    while (*(at += strspn(at, " \t$")) && judge_spend(program->judge, 8)) {
        size_t length = text_name_length(at, "_");
        if (length) {
            const char *name = arena_copy_bytes(arena, at, length);
            PUSH(arena, &program->tokens, (struct token){TOKEN_NAME, '\0', name});
            program->fetches |= value_listed(name, fetchers);
            at += length;
        } else if (strchr("'\"`", *at)) {
            at = read_string(program, at);
        } else if (text_starts_with(at, comment)) {
            at = strchrnul(at, '\n');
        } else {
            PUSH(arena, &program->tokens, (struct token){TOKEN_SIGN, *at++, ""});
        }
    }
}

static bool is_sign(const struct token *token, const char *signs)
{
    return token->kind == TOKEN_SIGN && strchr(signs, token->sign);
}

static const char *variable(struct program *program, const char *name)
{
    const char *value = scope_get(program->judge, name);
    return value ? value : MARK_UNKNOWN;
}

static const char *string_value(struct program *program, const char *text)
{
    const char *rest = text_after(text, "$ENV{HOME}");
    if (!rest && *text == '~')
        rest = text + 1;
    if (rest)
        return arena_format(program->judge->arena, "%s%s", variable(program, "HOME"), rest);
    size_t known = strcspn(text, "{");
    return text[known] ? arena_format(program->judge->arena, "%.*s" MARK_UNKNOWN,
                                      (int)(known - (known && strchr("$#", text[known - 1]))), text)
                       : text;
}

static const char *name_value(struct program *program, const struct token *token)
{
    const char *known = map_get(&program->variables, token->text);
    if (value_listed(token->text, homes) && !known)
        return variable(program, "HOME");
    if (value_listed(token->text, "getcwd cwd pwd"))
        return scope_folder(program->judge);
    return known ? known : value_listed(token->text, carriers) ? "" : MARK_UNKNOWN;
}

/* What an expression comes to as a path: its pieces in a row. Moves `*at` to its end. */
static const char *read_value(struct program *program, const struct token **at)
{
    AUTO_BUFFER struct buffer value = {0};
    const struct token *token = *at;

    bool in_environment = false;
    for (size_t open = 0; token->kind && token < *at + LONGEST_EXPRESSION; token++) {
        if (!open && (is_sign(token, ",;)]}\n") || value_listed(token->text, "or if unless")))
            break;
        open += is_sign(token, "([{");
        open -= is_sign(token, ")]}");
        const char *piece = is_sign(token, ",/") ? "/" : "";
        if (token->kind == TOKEN_NAME && value_listed(token->text, environments)) {
            in_environment = true;
        } else if (token->kind != TOKEN_SIGN && in_environment && !text_equal(token->text, "get")) {
            piece = variable(program, token->text);
            in_environment = false;
        } else if (token->kind == TOKEN_NAME && text_equal(token->text, "require") &&
                   token[1].kind && token[2].kind && token[3].kind) {
            token += 3;
        } else if (token->kind == TOKEN_NAME) {

            piece = name_value(program, token);
        } else if (token->kind == TOKEN_STRING) {
            piece = string_value(program, token->text);
        }
        if (judge_spend(program->judge, 4 + strlen(piece)))
            buffer_add_text(&value, piece);
    }
    *at = token;
    return buffer_copy(program->judge->arena, &value);
}

/* The value before ".name", as in Path("x").unlink(). */
static const char *receiver_value(struct program *program, const struct token *name)
{
    const struct token *start = name;
    size_t open = 0;
    while (start > program->tokens.items && name - start < LONGEST_EXPRESSION &&
           (open || start[-1].kind != TOKEN_SIGN || is_sign(start - 1, ".)"))) {
        start--;
        open += is_sign(start, ")");
        open -= is_sign(start, "(");
    }
    if (start == name)
        return MARK_UNKNOWN;
    struct token *dot = program->tokens.items + (name - 1 - program->tokens.items);
    struct token kept = *dot;
    *dot = (struct token){TOKEN_SIGN, ';', ""};
    const char *value = read_value(program, &start);
    *dot = kept;
    return value;
}

static void judge_path(struct program *program, const char *path, enum action action)
{
    if (*path && *path != *MARK_UNKNOWN)
        target_judge(program->judge, value_from_pattern(program->judge->arena, path), action);
}

/* A command line, or the words of one in a list. */
static void judge_start(struct program *program, const struct token *token)
{
    struct judge *judge = program->judge;
    struct strings words = {0};
    if (token->kind == TOKEN_STRING && strchr(token->text, ' ')) {
        eval_shell(judge, SHELL_BASH, token->text, NULL);
        return;
    }
    for (size_t i = 0;
         i < LONGEST_EXPRESSION && (is_sign(token, "[,") || token->kind == TOKEN_STRING ||
                                    (token->kind == TOKEN_NAME && words.count));
         i++) {
        if (is_sign(token, "[,"))
            token++;
        else
            strings_add(judge->arena, &words, read_value(program, &token));
    }
    if (words.count > 1)
        simple_command_start(judge, words.items, words.count);
}

static void judge_call(struct program *program, const struct token *name)
{
    struct judge *judge = program->judge;
    const struct token *first = name + 1 + is_sign(name + 1, "(");
    const struct token *after = first;
    if (value_listed(name->text, "exec eval") &&
        (program->fetches || (judge->input && value_has(judge->input, MARK_DOWNLOAD))) &&
        (name == program->tokens.items || !is_sign(name - 1, ".")) && first->kind == TOKEN_NAME)
        report_danger(judge, "run-download", HARM_DOWNLOAD, "runs a program from the network");
    if (value_listed(name->text, starters)) {
        judge_start(program, first);
    } else if (value_listed(name->text, "write_text write_bytes") ||
               (text_equal(name->text, "unlink") &&
                (is_sign(first, ")") || text_equal(first->text, "missing_ok")))) {
        judge_path(program, receiver_value(program, name),
                   *name->text == 'w' ? ACTION_OVERWRITE : ACTION_DELETE);
    } else if (text_equal(name->text, "rmtree") && (!first->kind || is_sign(first, ");"))) {
        judge_path(program, receiver_value(program, name), ACTION_DELETE_TREE);
    } else if (value_listed(name->text, tree_deleters)) {
        judge_path(program, read_value(program, &after), ACTION_DELETE_TREE);
    } else if (value_listed(name->text, file_deleters)) {
        /* Lists and web routers have a remove and a delete too. */
        if (*name->text == 'u' || (name - program->tokens.items >= 2 &&
                                   value_listed(name[-2].text, "os File FileUtils fs fse Deno")))
            judge_path(program, read_value(program, &after),
                       is_sign(after, ",") ? ACTION_DELETE_TREE : ACTION_DELETE);
    } else if (value_listed(name->text, overwriters) ||
               (text_equal(name->text, "write") && name - program->tokens.items >= 2 &&
                text_equal(name[-2].text, "File"))) {
        judge_path(program, read_value(program, &after), ACTION_OVERWRITE);
    } else if (value_listed(name->text, "open fopen openSync")) {
        const char *path = read_value(program, &after);
        if (is_sign(after, ",") && after[1].kind == TOKEN_STRING && *after[1].text == 'w')
            judge_path(program, path, ACTION_OVERWRITE);
    }
}

void code_judge(struct judge *judge, const char *interpreter, const char *code)
{
    struct program program = {.judge = judge,
                              .has_backticks = value_listed(interpreter, "perl ruby php")};
    read_tokens(&program, code, value_listed(interpreter, "node* bun deno ts*") ? "//" : "#");
    size_t count = program.tokens.count;
    PUSH(judge->arena, &program.tokens, (struct token){TOKEN_END, '\0', ""});
    for (size_t i = 0; i < count && judge_spend(judge, 8); i++) {
        const struct token *token = &program.tokens.items[i];
        if (token->kind == TOKEN_STRING && token->sign == '`' && program.has_backticks) {
            eval_shell(judge, SHELL_BASH, token->text, NULL);
        } else if (token->kind == TOKEN_NAME && is_sign(token + 1, "=") &&
                   !is_sign(token + 2, "=")) {
            const struct token *value = token + 2;
            const char *text = read_value(&program, &value);
            map_put(judge->arena, &program.variables, token->text, (void *)text);
        } else if (token->kind == TOKEN_NAME) {
            judge_call(&program, token);
        }
    }
}

#include "policy/checker/judge.h"

#include "policy/checker/bash/bash.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

/* A unit of work is about a byte handled. Plain text needs far less than its share. */
enum { BASE_BUDGET = 1000 * 1000, BUDGET_PER_BYTE = 48 };

const struct dialect *judge_dialect(enum shell_kind shell)
{
    static const struct dialect *const dialects[SHELL_CMD + 1] = {
        [SHELL_BASH] = &bash_dialect,
        [SHELL_ZSH] = &bash_zsh_dialect,
        [SHELL_POWERSHELL] = &powershell_dialect,
        [SHELL_CMD] = &cmd_dialect,
    };
    return dialects[shell];
}

const char *judge_class_name(enum command_class class)
{
    return class == CLASS_SAFE ? "safe" : class == CLASS_DANGEROUS ? "dangerous" : "unknown";
}

/* What was not looked at may destroy anything, so a checkpoint is due, and no list allows it. */
static void give_up(struct judge *judge, const char *rule, const char *reason)
{
    report_problem(judge, rule, "%s", reason);
    strings_add(judge->arena, &judge->verdict->lines, "$(...)");
    judge->verdict->destroys_workspace_files = judge->verdict->is_cut_short = true;
}

bool judge_spend(struct judge *judge, size_t work)
{
    if (!judge->gave_up && work <= judge->budget) {
        judge->budget -= work;
        return true;
    }
    if (!judge->gave_up)
        give_up(judge, "too-complex", "it expands to too much to follow to the end");
    judge->gave_up = true;
    return false;
}

bool judge_enter(struct judge *judge)
{
    if (judge->depth > TREE_MAX_DEPTH) {
        if (judge_spend(judge, 256))
            give_up(judge, "too-deep", "its nesting is deeper than 200 levels");
        return false;
    }
    if (!judge_spend(judge, 8))
        return false;
    judge->depth++;
    return true;
}

void judge_leave(struct judge *judge)
{
    judge->depth--;
}

/* False if the command is too long to look at. */
static bool begin(struct judge *judge, size_t length)
{
    *judge->verdict = (struct verdict){.class = CLASS_SAFE, .parsed = length <= TREE_MAX_BYTES};
    judge->budget = BASE_BUDGET + BUDGET_PER_BYTE * length;
    if (!judge->verdict->parsed)
        give_up(judge, "too-long", "it is longer than 1 MiB");
    return judge->verdict->parsed;
}

static void put_dangers_first(struct arena *arena, struct verdict *verdict)
{
    __typeof__(verdict->findings) sorted = {0};
    if (verdict->class != CLASS_DANGEROUS)
        return;
    EACH (finding, &verdict->findings)
        if (finding->class == CLASS_DANGEROUS)
            PUSH(arena, &sorted, *finding);
    EACH (finding, &verdict->findings)
        if (finding->class != CLASS_DANGEROUS)
            PUSH(arena, &sorted, *finding);
    verdict->findings = sorted;
}

/* A shell that reads a script drops its NUL bytes. */
static const char *script_value(struct judge *judge, const char *script, size_t length)
{
    char *text = arena_alloc(judge->arena, length + 1);
    size_t kept = 0;
    for (size_t i = 0; i < length; i++)
        if (script[i])
            text[kept++] = script[i];
    if (kept < length || !value_is_exact(text))
        report_problem(judge, "syntax", "it holds control characters");
    return value_from_text(judge->arena, text);
}

void judge_script(struct arena *arena, const struct judge_context *context, enum shell_kind shell,
                  const char *script, size_t length, struct verdict *verdict)
{
    struct judge judge = {
        .arena = arena, .context = context, .verdict = verdict, .dialect = judge_dialect(shell)};
    if (!begin(&judge, length))
        return;
    struct parse parse = judge.dialect->parse(arena, script_value(&judge, script, length), 0);
    if (parse.problem) {
        verdict->parsed = false;
        give_up(&judge, "syntax", arena_format(arena, "it does not parse: %s", parse.problem));
    }
    eval_node(&judge, parse.tree);
    eval_finish(&judge, 0);
    put_dangers_first(arena, verdict);
}

void judge_words(struct arena *arena, const struct judge_context *context,
                 const struct strings *words, struct verdict *verdict)
{
    struct judge judge = {
        .arena = arena, .context = context, .verdict = verdict, .dialect = &bash_dialect};
    struct strings values = {0};
    size_t length = 0;
    EACH (word, words)
        length += strlen(*word) + 1;
    if (!begin(&judge, length))
        return;
    EACH (word, words)
        strings_add(arena, &values, value_from_text(arena, *word));
    simple_command_start(&judge, values.items, values.count);
    put_dangers_first(arena, verdict);
}

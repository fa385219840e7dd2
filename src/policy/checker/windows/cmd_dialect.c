/* CMD for the evaluator: its words, lines and loops. */
#include "policy/checker/eval.h"
#include "policy/checker/flow.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/windows/cmd_parse.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

enum { MOST_TOKENS = 8 };

static void expand(struct judge *judge, const struct word *word, bool whole, struct strings *fields)
{
    const char *text = cmd_expand_text(judge, word->parts->text);
    if (word->parts->quoted || whole) {
        if (*text || whole)
            strings_add(judge->arena, fields,
                        word->parts->quoted ? text : windows_unquote(judge->arena, text));
        return;
    }
    /* A variable in the place of the name may hold a whole command. */
    struct strings tokens = windows_tokens(judge->arena, text, " \t");
    for (size_t i = 0; i < tokens.count; i++)
        strings_add(judge->arena, fields,
                    i ? tokens.items[i] : windows_unquote(judge->arena, tokens.items[i]));
}

static enum shell_outcome run_line(struct judge *judge, struct node *node)
{
    const char *line = cmd_expand_line(judge, node->name);
    if (text_equal(line, node->name) || !judge_spend(judge, strlen(line)))
        return eval_node(judge, node->children);
    struct parse parse = cmd_parse_expanded(judge->arena, line, judge->depth);
    if (parse.problem)
        report_problem(judge, "syntax", "with its variables put in, a line does not parse: %s",
                       parse.problem);
    return eval_node(judge, parse.problem ? node->children : parse.tree);
}

static const char *capture_command(struct judge *judge, const char *command)
{
    AUTO_BUFFER struct buffer output = {0};
    struct buffer *outer = judge->output;
    judge->output = &output;
    eval_shell(judge, SHELL_CMD, command, NULL);
    judge->output = outer;
    return buffer_copy(judge->arena, &output);
}

/* What "for /f" reads: a command's output, a string or files. */
static const char *read_source(struct judge *judge, const char *options, const char *set)
{
    bool backquotes = strstr(options, "usebackq");
    size_t length = strlen(set);
    const char *inside = length > 1 ? arena_copy_bytes(judge->arena, set + 1, length - 2) : "";
    if (*set == (backquotes ? '`' : '\''))
        return capture_command(judge, inside);
    if (*set == (backquotes ? '\'' : '"'))
        return inside;
    const char *content = stream_content(judge, windows_unquote(judge->arena, set));
    return content ? content : MARK_WORDS;
}

static struct strings read_lines(struct judge *judge, const char *variable, const char *options,
                                 const char *set)
{
    options = text_lower(judge->arena, options);
    const char *text = read_source(judge, options, set);
    bool in_tokens = strstr(options, "tokens=") && !strstr(options, "tokens=*");
    bool whole = strstr(options, "tokens=*") || text_ends_with(options, "delims=");
    for (int i = 1; in_tokens && i < MOST_TOKENS; i++)
        scope_set(judge, arena_format(judge->arena, "%%%c", variable[1] + i), value_blurred(text));
    struct strings lines = text_split(judge->arena, text, "\n");
    EACH (line, &lines)
        if (in_tokens || (!whole && (strstr(options, "delims=") || strchr(*line, ' '))))
            *line = value_blurred(*line);
    return lines;
}

static struct strings read_items(struct judge *judge, const struct node *node)
{
    const char *switches = node->words->parts->text;
    const char *options = eval_word(judge, node->words->next);
    const char *set = eval_word(judge, node->words->next->next);
    if (strchr(switches, 'f'))
        return read_lines(judge, node->name, options, set);
    struct strings items =
        windows_tokens(judge->arena, strchr(switches, 'l') ? MARK_NUMBER : set, " \t,;=");
    EACH (item, &items) {
        const char *path = windows_unquote(judge->arena, *item);
        if (strchr(switches, 'r'))
            *item = windows_listing(judge, *options ? options : ".",
                                    text_equal(path, ".") ? "*" : path, true);
        else if (strpbrk(path, "*?"))
            *item = windows_pattern(judge, path);
    }
    return items;
}

static void run_for(struct judge *judge, struct node *node)
{
    struct strings items = read_items(judge, node);
    if (!items.count)
        strings_add(judge->arena, &items, MARK_UNKNOWN);
    EACH (item, &items) {
        scope_set(judge, node->name, *item);
        flow_perhaps(judge, node->children);
    }
    scope_set(judge, node->name, NULL);
}

/* Only tests of whether a variable is set are decided, since they guard its use. */
static enum shell_outcome test(struct judge *judge, const struct word *words)
{
    const char *left = eval_word(judge, words);
    if (!words->next)
        return value_is_exact(left) && !windows_variable(judge, left) ? OUTCOME_FALSE
                                                                      : OUTCOME_EITHER;
    return value_is_exact(left) && text_equal(left, eval_word(judge, words->next)) ? OUTCOME_TRUE
                                                                                   : OUTCOME_EITHER;
}

static enum shell_outcome evaluate(struct judge *judge, struct node *node)
{
    if (node->operation == CMD_LINE)
        return run_line(judge, node);
    if (node->operation == CMD_CONDITION && node->words)
        return test(judge, node->words);
    if (node->operation == CMD_FOR)
        run_for(judge, node);
    return OUTCOME_EITHER;
}

const struct dialect cmd_dialect = {
    .windows = true,
    .parse = cmd_parse,
    .expand = expand,
    .builtin = cmd_builtin_judge,
    .evaluate = evaluate,
};

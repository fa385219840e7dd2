#include "policy/checker/eval.h"

#include "policy/checker/branch.h"
#include "policy/checker/flow.h"
#include "policy/checker/report.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/stream.h"

#include <string.h>

struct isolation eval_isolate(struct judge *judge)
{
    struct isolation isolation = {
        .mark = scope_mark(judge),
        .dialect = judge->dialect,
        .locals = judge->locals,
        .shell_level = judge->shell_level,
        .oldest_level = judge->oldest_level,
        .unreachable = judge->unreachable,
        .jumped = judge->jumped,
    };
    judge->locals = NULL;
    return isolation;
}

void eval_release(struct judge *judge, const struct isolation *isolation)
{
    scope_undo(judge, isolation->mark);
    judge->dialect = isolation->dialect;
    judge->locals = isolation->locals;
    judge->shell_level = isolation->shell_level;
    judge->oldest_level = isolation->oldest_level;
    judge->unreachable = isolation->unreachable;
    judge->jumped = isolation->jumped;
}

static void run_in_subshell(struct judge *judge, struct node *node)
{
    struct isolation isolation = eval_isolate(judge);
    eval_node(judge, node);
    eval_release(judge, &isolation);
}

static const char *capture(struct judge *judge, struct node *node, const char *input)
{
    AUTO_BUFFER struct buffer printed = {0};
    const char *outer_input = judge->input;
    struct buffer *outer_output = judge->output;
    judge->input = input;
    judge->output = &printed;
    if (judge->dialect->windows)
        eval_node(judge, node);
    else
        run_in_subshell(judge, node);
    judge->input = outer_input;
    judge->output = outer_output;
    return buffer_copy(judge->arena, &printed);
}

const char *eval_capture(struct judge *judge, struct node *node, const char *input)
{
    if (!judge_enter(judge))
        return MARK_UNKNOWN;
    const char *printed = capture(judge, node, input);
    judge_leave(judge);
    return printed;
}

static void run_pipeline(struct judge *judge, struct node *stage)
{
    const char *input = judge->input;
    for (; stage && stage->next; stage = stage->next)
        judge->input = capture(judge, stage, judge->input);
    if (judge->dialect == judge_dialect(SHELL_BASH))
        run_in_subshell(judge, stage);
    else
        eval_node(judge, stage);
    judge->input = input;
}

static enum shell_outcome run_compound(struct judge *judge, struct node *node)
{
    switch (node->kind) {
    case NODE_IF:
        return flow_if(judge, node);
    case NODE_SUBSHELL:
        run_in_subshell(judge, node->children);
        return OUTCOME_EITHER;
    case NODE_LOOP:
        flow_loop(judge, node->children);
        return OUTCOME_EITHER;
    case NODE_FOR:
        flow_for(judge, node);
        return OUTCOME_EITHER;
    case NODE_CASE:
        flow_case(judge, node);
        return OUTCOME_EITHER;
    case NODE_FUNCTION:
        scope_define(judge, node->name, node->children);
        return OUTCOME_TRUE;
    default:
        return judge->dialect->evaluate(judge, node);
    }
}

static enum shell_outcome run_kind(struct judge *judge, struct node *node)
{
    enum shell_outcome outcome = OUTCOME_EITHER;
    if (node->kind == NODE_LIST) {
        for (struct node *child = node->children; child; child = child->next)
            outcome = eval_node(judge, child);
    } else if (node->kind == NODE_CHAIN) {
        outcome = flow_chain(judge, node);
    } else if (node->kind == NODE_PIPELINE) {
        run_pipeline(judge, node->children);
    } else if (judge_enter(judge)) {
        outcome = run_compound(judge, node);
        judge_leave(judge);
    }
    return outcome;
}

static enum shell_outcome run_once(struct judge *judge, struct node *node)
{
    bool repeated = judge->repeated;
    enum shell_outcome outcome;
    judge->repeated |= node->visited;
    node->visited = true;
    if (node->kind == NODE_COMMAND) {
        outcome = simple_command_evaluate(judge, node);
    } else if (node->redirects) {
        struct redirection saved;
        stream_redirect(judge, node->redirects, &saved);
        simple_command_list_redirections(judge, &saved.shown);
        outcome = run_kind(judge, node);
        stream_restore(judge, &saved);
    } else {
        outcome = run_kind(judge, node);
    }
    judge->repeated = repeated;
    return outcome;
}

/* Once for each combination of the values that the node's own words may have. */
static enum shell_outcome run_choices(struct judge *judge, struct node *node)
{
    VECTOR(struct shell_changes) ways = {0};
    struct choice *choice = judge->choice;
    size_t mark = scope_mark(judge);
    size_t printed = flow_output_length(judge);
    bool unreachable = judge->unreachable;
    bool all_end = true;
    enum shell_outcome outcome = run_once(judge, node);
    if (choice->total == 1)
        return outcome;
    for (;;) {
        PUSH(judge->arena, &ways, branch_take(judge, mark));
        all_end &= judge->unreachable;
        judge->unreachable = unreachable;
        if (++choice->number == choice->total || judge->gave_up)
            break;
        if (run_once(judge, node) != outcome)
            outcome = OUTCOME_EITHER;
    }
    branch_join(judge, ways.items, ways.count);
    flow_doubt_output(judge, printed);
    judge->unreachable = all_end;
    return outcome;
}

enum shell_outcome eval_node(struct judge *judge, struct node *node)
{
    if (!node || !judge_spend(judge, 16))
        return OUTCOME_EITHER;
    struct choice choice = {.total = 1};
    struct choice *outer = judge->choice;
    struct isolation isolation = {0};
    judge->choice = &choice;
    if (node->background)
        isolation = eval_isolate(judge);
    enum shell_outcome outcome = run_choices(judge, node);
    judge->choice = outer;
    if (node->background) {
        eval_release(judge, &isolation);
        return OUTCOME_TRUE;
    }
    if (node->negated && outcome != OUTCOME_EITHER)
        return outcome == OUTCOME_TRUE ? OUTCOME_FALSE : OUTCOME_TRUE;
    return outcome;
}

struct strings eval_words(struct judge *judge, const struct word *words)
{
    struct strings values = {0};
    for (; words && !judge->gave_up; words = words->next)
        judge->dialect->expand(judge, words, false, &values);
    return values;
}

const char *eval_word(struct judge *judge, const struct word *word)
{
    struct strings values = {0};
    if (word)
        judge->dialect->expand(judge, word, true, &values);
    return values.count ? values.items[0] : "";
}

void eval_function(struct judge *judge, struct node *body, struct strings arguments)
{
    struct shell_changes locals = {0};
    struct shell_changes *outer = judge->locals;
    size_t mark = scope_mark(judge);
    size_t printed = flow_output_length(judge);
    bool unreachable = judge->unreachable;
    bool jumped = judge->jumped;
    if (!judge_enter(judge))
        return;
    PUSH(judge->arena, &locals, scope_save(judge, SCOPE_ARGUMENTS));
    scope_bind(judge, SCOPE_ARGUMENTS, &(struct binding){.items = arguments});
    judge->locals = &locals;
    judge->jumped = false;
    body->running = true;
    eval_node(judge, body);
    body->running = false;
    if (judge->jumped) {
        branch_blend(judge, mark);
        flow_doubt_output(judge, printed);
        judge->unreachable = unreachable;
    }
    while (locals.count)
        scope_restore(judge, locals.items[--locals.count]);
    judge->locals = outer;
    judge->jumped = jumped;
    judge_leave(judge);
}

void eval_finish(struct judge *judge, size_t first_function)
{
    struct strings arguments = {0};
    bool repeated = judge->repeated;
    judge->repeated = true;
    judge->unreachable = false;
    for (const struct binding *traps = scope_save(judge, SCOPE_TRAPS).binding; traps;
         traps = traps->other)
        if (traps->shell_level == judge->shell_level)
            EACH (script, &traps->items)
                eval_text(judge, *script);
    judge->repeated = repeated;
    for (size_t i = first_function; i < judge->functions.count && judge_spend(judge, 1); i++) {
        if (judge->functions.items[i]->visited)
            continue;
        struct isolation isolation = eval_isolate(judge);
        if (!arguments.count)
            strings_add(judge->arena, &arguments, MARK_WORDS);
        judge->unreachable = true;
        eval_function(judge, judge->functions.items[i], arguments);
        eval_release(judge, &isolation);
    }
}

void eval_text(struct judge *judge, const char *script)
{
    if (value_has(script, MARK_DOWNLOAD))
        report_danger(judge, "run-download", HARM_DOWNLOAD, "runs a script from the network");
    else if (value_has(script, MARKS_UNKNOWN MARKS_WILD))
        report_unknown(judge, "unknown-script", "runs text that is not known until it runs");
    if (!judge_spend(judge, 4 * strlen(script)) || !judge_enter(judge))
        return;
    struct parse parse = judge->dialect->parse(judge->arena, script, judge->depth);
    const char *program = judge->program;
    if (parse.problem)
        report_unknown(judge, "syntax", "is given a script that does not parse: %s", parse.problem);
    judge->program = NULL;
    eval_node(judge, parse.tree);
    judge->program = program;
    judge->printed = true;
    judge_leave(judge);
}

void eval_shell(struct judge *judge, enum shell_kind shell, const char *script,
                const struct strings *arguments)
{
    const struct dialect *dialect = judge_dialect(shell);
    struct isolation isolation = eval_isolate(judge);
    size_t functions = judge->functions.count;
    judge->dialect = dialect;
    judge->shell_level++;
    if (arguments && arguments->count) {
        struct strings rest = {arguments->items + 1, arguments->count - 1, 0};
        scope_set(judge, "0", arguments->items[0]);
        scope_bind(judge, SCOPE_ARGUMENTS, &(struct binding){.items = rest});
    }
    eval_text(judge, script);
    eval_finish(judge, functions);
    eval_release(judge, &isolation);
}

#include "policy/checker/flow.h"

#include "policy/checker/branch.h"
#include "policy/checker/eval.h"

#include <string.h>

enum { ROUNDS_FOLLOWED = 64 };

/* The ways through a branch that reach its end. */
struct ways {
    VECTOR(struct shell_changes) changes;
    bool continues;
    size_t printed;
};

size_t flow_output_length(const struct judge *judge)
{
    return judge->output ? judge->output->length : 0;
}

void flow_doubt_output(struct judge *judge, size_t start)
{
    static const char doubt[] = MARK_UNKNOWN "\n";
    size_t length = flow_output_length(judge) - start;
    if (!length || !judge_spend(judge, length / 8))
        return;
    buffer_add_text(judge->output, doubt);
    char *at = judge->output->bytes + start;
    memmove(at + strlen(doubt), at, length);
    memcpy(at, doubt, sizeof doubt - 1);
}

/* Judges a node that cannot run, and forgets what it did. */
static void pass_over(struct judge *judge, struct node *node)
{
    struct buffer *output = judge->output;
    struct isolation isolation = eval_isolate(judge);
    judge->unreachable = true;
    judge->output = NULL;
    eval_node(judge, node);
    judge->output = output;
    eval_release(judge, &isolation);
}

/* A NULL node is the way that does nothing. */
static enum shell_outcome try_way(struct judge *judge, struct ways *ways, struct node *node)
{
    size_t mark = scope_mark(judge);
    bool unreachable = judge->unreachable;
    enum shell_outcome outcome = eval_node(judge, node);
    struct shell_changes changes = branch_take(judge, mark);
    bool continues = unreachable || !judge->unreachable;
    if (continues || judge->jumped)
        PUSH(judge->arena, &ways->changes, changes);
    ways->continues |= continues;
    judge->unreachable = unreachable;
    return outcome;
}

static void join_ways(struct judge *judge, const struct ways *ways)
{
    if (ways->changes.count)
        branch_join(judge, ways->changes.items, ways->changes.count);
    flow_doubt_output(judge, ways->printed);
    judge->unreachable |= !ways->continues;
}

enum shell_outcome flow_perhaps(struct judge *judge, struct node *node)
{
    struct ways ways = {.printed = flow_output_length(judge)};
    enum shell_outcome outcome = try_way(judge, &ways, node);
    try_way(judge, &ways, NULL);
    join_ways(judge, &ways);
    return outcome;
}

/* The rest of a run of && or of ||, where any link may be the last. Returns what follows it. */
static struct node *run_doubtful_links(struct judge *judge, struct node *link,
                                       enum shell_outcome *outcome)
{
    enum joint joint = link->joint;
    enum shell_outcome stop = joint == JOINT_AND ? OUTCOME_FALSE : OUTCOME_TRUE;
    size_t mark = scope_mark(judge);
    size_t printed = flow_output_length(judge);
    bool unreachable = judge->unreachable;
    for (; link && link->joint == joint; link = link->next) {
        size_t before = scope_mark(judge);
        if (*outcome == stop)
            pass_over(judge, link);
        else if (eval_node(judge, link) == stop)
            *outcome = stop;
        if (judge->unreachable && !unreachable && !judge->jumped)
            scope_undo(judge, before);
    }
    /* A `cd` behind && is taken to happen, as one on its own is taken to work. */
    struct shell_change folder = scope_save(judge, SCOPE_FOLDER);
    branch_blend(judge, mark);
    if (joint == JOINT_AND && !judge->unreachable && folder.binding != folder.slot->value)
        scope_restore(judge, folder);
    flow_doubt_output(judge, printed);
    judge->unreachable = unreachable;
    return link;
}

enum shell_outcome flow_chain(struct judge *judge, struct node *node)
{
    enum shell_outcome outcome = eval_node(judge, node->children);
    for (struct node *link = node->children ? node->children->next : NULL; link;) {
        if (outcome == (link->joint == JOINT_AND ? OUTCOME_TRUE : OUTCOME_FALSE)) {
            outcome = eval_node(judge, link);
            link = link->next;
        } else {
            link = run_doubtful_links(judge, link, &outcome);
        }
    }
    return outcome;
}

enum shell_outcome flow_if(struct judge *judge, struct node *node)
{
    struct ways ways = {.printed = flow_output_length(judge)};
    enum shell_outcome outcome = OUTCOME_EITHER;
    bool doubtful = false;
    struct node *child = node->children;
    for (; child && child->next; child = child->next->next) {
        enum shell_outcome condition =
            doubtful ? flow_perhaps(judge, child) : eval_node(judge, child);
        if (condition == OUTCOME_TRUE) {
            child = child->next;
            break;
        }
        if (condition == OUTCOME_FALSE) {
            pass_over(judge, child->next);
        } else {
            try_way(judge, &ways, child->next);
            doubtful = true;
        }
    }
    if (doubtful)
        try_way(judge, &ways, child);
    else
        outcome = eval_node(judge, child);
    for (child = child ? child->next : NULL; child; child = child->next)
        pass_over(judge, child);
    if (doubtful)
        join_ways(judge, &ways);
    return outcome;
}

void flow_case(struct judge *judge, struct node *node)
{
    struct ways ways = {.printed = flow_output_length(judge)};
    bool has_default = false;
    for (const struct word *word = node->words; word; word = word->next) {
        eval_word(judge, word);
        has_default |= word != node->words && text_equal(tree_plain_text(word), "*");
    }
    for (struct node *arm = node->children; arm; arm = arm->next)
        try_way(judge, &ways, arm);
    if (!has_default)
        try_way(judge, &ways, NULL);
    join_ways(judge, &ways);
}

/* One round of a loop, which a break or continue may end at any point. */
static void run_round(struct judge *judge, struct node *first)
{
    size_t mark = scope_mark(judge);
    size_t printed = flow_output_length(judge);
    bool unreachable = judge->unreachable;
    bool jumped = judge->jumped;
    judge->jumped = false;
    for (; first; first = first->next)
        eval_node(judge, first);
    if (judge->jumped) {
        branch_blend(judge, mark);
        flow_doubt_output(judge, printed);
    }
    /* It may have been a return, or a break out of several loops. */
    judge->jumped |= jumped;
    judge->unreachable = unreachable;
}

void flow_loop(struct judge *judge, struct node *first)
{
    size_t printed = flow_output_length(judge);
    size_t mark;
    do {
        mark = scope_mark(judge);
        run_round(judge, first);
    } while (branch_widen(judge, mark) && !judge->gave_up);
    flow_doubt_output(judge, printed);
}

/* One value that stands for all the items from `first` on. */
static const char *summary(const struct strings *items, size_t first)
{
    for (size_t i = first; i < items->count; i++)
        if (!value_is_number(items->items[i]))
            return value_blurred(items->items[i]);
    return MARK_NUMBER;
}

void flow_for(struct judge *judge, struct node *node)
{
    struct strings items = eval_words(judge, node->words);
    size_t mark = scope_mark(judge);
    if (!items.count) {
        scope_set(judge, node->name, MARK_UNKNOWN);
        pass_over(judge, node->children);
        scope_undo(judge, mark);
    }
    for (size_t i = 0; i < items.count && !judge->gave_up; i++) {
        bool enough = i >= ROUNDS_FOLLOWED && value_is_number(items.items[i]);
        const char *item = enough ? summary(&items, i) : items.items[i];
        scope_set(judge, node->name, text_equal(item, MARK_WORDS) ? MARK_UNKNOWN : item);
        if (value_is_exact(item))
            run_round(judge, node->children);
        else
            flow_loop(judge, node->children);
        if (enough)
            break;
    }
    if (judge->jumped)
        branch_blend(judge, mark);
}

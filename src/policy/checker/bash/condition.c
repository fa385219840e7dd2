/* test, [ ], [[ ]] and (( )). Only what the text alone settles counts as certain. */
#include "policy/checker/bash/bash.h"
#include "policy/checker/eval.h"

#include <string.h>

static enum shell_outcome outcome_of(bool truth)
{
    return truth ? OUTCOME_TRUE : OUTCOME_FALSE;
}

static enum shell_outcome negate(enum shell_outcome outcome)
{
    return outcome == OUTCOME_EITHER ? outcome : outcome_of(outcome == OUTCOME_FALSE);
}

static enum shell_outcome is_filled(const char *value)
{
    return *value && !value[strspn(value, MARKS_UNKNOWN)] ? OUTCOME_EITHER : outcome_of(*value);
}

static enum shell_outcome decide(const char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (value_has(words[i], MARK_WORDS MARK_DOWNLOAD))
            return OUTCOME_EITHER;
    if (count < 2)
        return count ? is_filled(words[0]) : OUTCOME_FALSE;
    if (count == 3 && value_listed(words[1], "= == !=")) {
        if (!value_is_exact(words[0]) || !value_is_exact(words[2]) || strpbrk(words[2], "*?[\\"))
            return OUTCOME_EITHER;
        return outcome_of(text_equal(words[0], words[2]) == (*words[1] == '='));
    }
    if (text_equal(words[0], "!") && count <= 4)
        return negate(decide(words + 1, count - 1));
    if (count == 2 && text_equal(words[0], "-n"))
        return is_filled(words[1]);
    if (count == 2 && text_equal(words[0], "-z"))
        return negate(is_filled(words[1]));
    bool asks_for_no_file =
        count == 2 && !*words[1] && value_listed(words[0], "-d -e -f -s -r -w -x");
    return asks_for_no_file ? OUTCOME_FALSE : OUTCOME_EITHER;
}

/* The same for tests joined by && alone, or by || alone. */
static enum shell_outcome decide_joined(const struct strings *words, const char *joint,
                                        enum shell_outcome stop)
{
    enum shell_outcome outcome = negate(stop);
    size_t start = 0;
    for (size_t i = 0; i <= words->count; i++) {
        if (i < words->count && !text_equal(words->items[i], joint))
            continue;
        enum shell_outcome part = decide(words->items + start, i - start);
        if (part == stop)
            return stop;
        if (part == OUTCOME_EITHER)
            outcome = part;
        start = i + 1;
    }
    return outcome;
}

static void check_operands(struct judge *judge, const char *const *words, size_t count,
                           bool calculates)
{
    for (size_t i = 0; i + 1 < count; i++) {
        if (value_listed(words[i], "-v -R"))
            arithmetic_check_name(judge, words[i + 1]);
        if (calculates && i && value_listed(words[i], "-eq -ne -lt -le -gt -ge")) {
            arithmetic_evaluate(judge, words[i - 1]);
            arithmetic_evaluate(judge, words[i + 1]);
        }
    }
}

void condition_test(struct judge *judge, struct call *call)
{
    bool bracket = *call->name == '[';
    if (bracket && !text_equal(call->words[call->count - 1], "]"))
        return;
    check_operands(judge, call->words + 1, call->count - 1 - bracket, false);
    call->outcome = decide(call->words + 1, call->count - 1 - bracket);
}

enum shell_outcome condition_evaluate(struct judge *judge, struct node *node)
{
    if (node->kind == NODE_ARITHMETIC) {
        const char *result = arithmetic_evaluate(judge, eval_word(judge, node->words));
        return value_is_exact(result) ? outcome_of(*result != '0') : OUTCOME_EITHER;
    }
    struct strings words = {0};
    bool disguised = false;
    for (const struct word *word = node->words; word; word = word->next) {
        const char *value = eval_word(judge, word);
        strings_add(judge->arena, &words, value);
        /* An operator is one only where it is written out. */
        disguised |= value_listed(value, "&& || ! = == != -*") && word->length != strlen(value);
        disguised |= word->length && *word->source == '$' && value_listed(value, "&& || == != -*");
    }
    check_operands(judge, words.items, words.count, true);
    bool either = strings_contain(&words, "||");
    if (!words.count || disguised || strings_contain(&words, "(") ||
        (either && strings_contain(&words, "&&")))
        return OUTCOME_EITHER;
    return decide_joined(&words, either ? "||" : "&&", either ? OUTCOME_TRUE : OUTCOME_FALSE);
}

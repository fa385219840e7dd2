#include "policy/gate/rule_words.h"

#include "policy/checker/value.h"
#include "policy/settings/command_rule.h"

#include <string.h>

static const char switches[] = "-q --quiet --silent --verbose --global --offline --no-*";
static const char folder_options[] = "-C --prefix --cwd --dir --directory";
static const char has_folder_options[] = "git make gmake go cargo npm pnpm yarn bun uv poetry";
static const char git_options[] = "-c --git-dir --work-tree --namespace --config-env";

/* A star stands for any text, be it known or not. */
static bool is_surely(const char *pattern, const char *value)
{
    const char *after_star = NULL;
    const char *retry = NULL;
    while (*value) {
        if (*pattern == *COMMAND_RULE_STAR) {
            after_star = ++pattern;
            retry = value;
        } else if (*pattern == *value) {
            pattern++;
            value++;
        } else if (after_star) {
            pattern = after_star;
            value = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, COMMAND_RULE_STAR)];
}

static size_t count_slashes(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += *text == '/';
    return count;
}

/* Goes by the known text at both ends. */
static bool is_possibly(const char *pattern, const char *value)
{
    if (is_surely(pattern, value))
        return true;
    if (!value_has(value, MARKS_UNKNOWN MARKS_WILD) ||
        (!value_has(value, MARKS_UNKNOWN MARK_DEEP) &&
         count_slashes(pattern) != count_slashes(value) && value_is_exact(pattern)))
        return false;
    size_t start = SMALLER(strcspn(pattern, COMMAND_RULE_STAR), strcspn(value, MARKS_ALL));
    if (strncmp(pattern, value, start) != 0)
        return false;
    const char *end = pattern + strlen(pattern);
    for (const char *at = value + strlen(value); !value_has(value, MARK_SET); at--, end--) {
        if (at == value || end == pattern || strchr(MARKS_ALL, at[-1]) ||
            end[-1] == *COMMAND_RULE_STAR)
            break;
        if (at[-1] != end[-1])
            return false;
    }
    return true;
}

/* In a set of places, bit N says that the rule's first N words are used up. */
typedef uint64_t places;

static places with_empty_runs(const struct strings *rule, places now)
{
    for (size_t at = 0; at < rule->count; at++)
        if (now >> at & 1 && text_equal(rule->items[at], COMMAND_RULE_STAR))
            now |= (places)2 << at;
    return now;
}

static places advance(const struct strings *rule, places now, const char *word, bool guesses)
{
    bool may_be_several = guesses && value_has(word, MARK_WORDS MARKS_WILD);
    places next = guesses && text_equal(word, MARK_WORDS) ? now : 0;
    for (size_t at = 0; at < rule->count; at++) {
        if (!(now >> at & 1))
            continue;
        if (text_equal(rule->items[at], COMMAND_RULE_STAR))
            next |= (places)3 << at;
        else if ((guesses ? is_possibly : is_surely)(rule->items[at], word))
            next |= (places)2 << at;
        if (may_be_several)
            now |= next;
    }
    return with_empty_runs(rule, next);
}

/* Where the program's options may go on after this word: 1 at the next, 2 at the one after. */
static unsigned option_steps(const char *program, const char *word, bool grants)
{
    if (value_listed(word, switches))
        return 1;
    if (value_listed(word, folder_options) && value_listed(program, has_folder_options))
        return 2;
    if (grants || !*word || !strchr("-+", *word))
        return 0;
    if (text_equal(program, "git"))
        return value_listed(word, git_options) ? 2 : 1 | (text_equal(word, "--attr-source") << 1);
    return strchr(word, '=') ? 1 : 1 | 2;
}

static bool fits(const struct strings *rule, const struct strings *command, places after_program,
                 bool grants, bool guesses)
{
    places now = after_program;
    unsigned in_options = 1; /* bit N: the word N further on may be the first after an option */
    for (size_t at = 1; at < command->count; at++) {
        const char *word = command->items[at];
        unsigned steps = in_options & 1 ? option_steps(command->items[0], word, grants) : 0;
        in_options = in_options >> 1 | steps;
        now = advance(rule, now, word, guesses) | (in_options & 1 ? after_program : 0);
        if (!now && !in_options)
            return false;
    }
    return now >> rule->count & 1;
}

static bool names_an_argument(const struct strings *rule)
{
    for (size_t at = 1; at < rule->count; at++)
        if (!text_equal(rule->items[at], COMMAND_RULE_STAR))
            return true;
    return false;
}

enum word_fit rule_words_fit(const struct strings *rule, const struct strings *command, bool grants)
{
    places start = with_empty_runs(rule, 1);
    places known = advance(rule, start, command->items[0], false);
    if (known && fits(rule, command, known, grants, false))
        return FIT_CERTAIN;
    if (grants)
        return FIT_NONE;
    /* Something known must point to the rule, or every `eval "$(...)"` would meet every rule. */
    if (known)
        return !text_equal(rule->items[0], COMMAND_RULE_STAR) &&
                       fits(rule, command, known, false, true)
                   ? FIT_POSSIBLE
                   : FIT_NONE;
    return names_an_argument(rule) && is_possibly(rule->items[0], command->items[0]) &&
                   fits(rule, command, with_empty_runs(rule, 2), false, false)
               ? FIT_POSSIBLE
               : FIT_NONE;
}

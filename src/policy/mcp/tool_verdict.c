#include "policy/mcp/tool_verdict.h"

#include "base/embedded.h"
#include "base/map.h"
#include "policy/managed/bounds.h"
#include "policy/settings/keys.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

enum { LONGEST_TEXT = 400, NEAR_WORDS = 6 };

struct tool_words {
    struct arena *arena;
    struct strings name;
    struct strings text; /* the description's first sentence */
};

static struct strings split_words(struct arena *arena, const char *text, bool is_name)
{
    AUTO_BUFFER struct buffer spaced = {0};
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (!is_name && spaced.length && *at == '.' && isspace(at[1]))
            break;
        if (is_name && spaced.length && isupper(*at) &&
            (islower(at[-1]) || (isupper(at[-1]) && islower(at[1]))))
            buffer_add_char(&spaced, ' ');
        buffer_add_char(&spaced, isalpha(*at) ? (char)tolower(*at) : ' ');
    }
    return text_split(arena, buffer_text(&spaced), " ");
}

static bool starts_with_phrase(const char *const *word, const char *phrase)
{
    for (;; word++) {
        size_t length = strcspn(phrase, "+");
        if (!*word || strncmp(*word, phrase, length) != 0)
            return false;
        const char *rest = *word + length;
        if (*rest && !text_equal(rest, "s") && !text_equal(rest, "es"))
            return false;
        if (!phrase[length])
            return true;
        phrase += length + 1;
    }
}

static const struct strings *phrases_of(const char *kind)
{
    static struct arena arena;
    static struct map kinds;
    struct strings rows =
        kinds.count ? (struct strings){0} : embedded_rows(&arena, "config/mcp-words.txt");
    EACH (row, &rows) {
        struct strings words = text_split(&arena, *row, " ");
        struct strings *list = map_get(&kinds, *words.items) ?: arena_alloc(&arena, sizeof *list);
        map_put(&arena, &kinds, *words.items, list);
        strings_add_vector(&arena, list, words.items + 1);
    }
    return map_get(&kinds, kind);
}

/* The first word from `first` up to `end` at which a phrase of that kind starts, or NULL. */
static const char *find_in(const struct strings *words, size_t first, size_t end, const char *kind)
{
    const struct strings *phrases = phrases_of(kind);
    for (size_t i = first; i < SMALLER(end, words->count); i++)
        EACH (phrase, phrases)
            if (starts_with_phrase(words->items + i, *phrase))
                return *phrase;
    return NULL;
}

static const char *find(const struct strings *words, const char *kind)
{
    return find_in(words, 0, words->count, kind);
}

static bool judge_as(const struct tool_words *words, struct tool_verdict *verdict,
                     enum tool_kind kind, const char *in_name, const char *in_text)
{
    static const char *const meanings[] = {"it reads", "it may do more than read", "it writes",
                                           "it drives a browser", "it gives out secrets"};
    if (!in_name && !in_text)
        return false;
    verdict->kind = kind;
    verdict->reason =
        arena_format(words->arena, "%s (\"%s\" in its %s)", meanings[kind],
                     text_exchange(arena_copy(words->arena, in_name ?: in_text), '+', ' '),
                     in_name ? "name" : "description");
    return true;
}

static bool gives_secrets(const struct tool_words *words, struct tool_verdict *verdict)
{
    const char *in_text = NULL;
    for (size_t i = 0; !in_text && i < words->text.count; i++)
        if (find_in(&words->text, i, i + 1, "reveals"))
            in_text = find_in(&words->text, i + 1, i + 1 + NEAR_WORDS, "secret");
    return !find_in(&words->name, 0, 1, "removes") && !find(&words->name, "counts") &&
           judge_as(words, verdict, TOOL_GIVES_SECRETS, find(&words->name, "secret"), in_text);
}

/* After a verb that reads, "run" or "deploy" is a noun, unless "and" or "or" leads to it. */
static const char *find_writing(const struct strings *words, size_t verbs)
{
    bool is_verb = true;
    for (size_t i = 0; i < words->count; i++) {
        const char *found = is_verb ? find_in(words, i, i + 1, "writes") : NULL;
        if (found)
            return found;
        is_verb = text_equal(words->items[i], "and") || text_equal(words->items[i], "or") ||
                  (is_verb && i + 1 < verbs && !(i == 0 && find_in(words, 0, 1, "reveals")));
    }
    return NULL;
}

static bool says_read_only(const struct strings *text)
{
    for (size_t i = 0; i < text->count; i++)
        if (starts_with_phrase(text->items + i, "read+only"))
            return true;
    return false;
}

static void judge_words(const struct tool_words *words, struct tool_verdict *verdict)
{
    const struct strings *name = &words->name;
    const struct strings *text = &words->text;
    if (gives_secrets(words, verdict) ||
        judge_as(words, verdict, TOOL_BROWSES, find(name, "browser-name"),
                 find(text, "browser-text")) ||
        judge_as(words, verdict, TOOL_WRITES, find_writing(name, name->count), NULL))
        return;
    const char *doubt = find(name, "doubtful") ?: find_in(text, 0, NEAR_WORDS, "doubtful");
    if (doubt && says_read_only(text))
        judge_as(words, verdict, TOOL_READS, NULL, "read-only");
    else if (!judge_as(words, verdict, TOOL_WRITES, NULL, find_writing(text, 1)) &&
             !judge_as(words, verdict, TOOL_DOUBTFUL, find(name, "doubtful"), NULL))
        judge_as(words, verdict, TOOL_READS, find(name, "reads"), find_in(text, 0, 1, "reads"));
}

static struct tool_verdict find_kind(struct arena *arena, const struct json *tool)
{
    const char *text = json_get_text(tool, "description") ?: "";
    const char *name = json_get_text(tool, "name");
    struct tool_words words = {
        arena, split_words(arena, arena_format(arena, "%.*s", LONGEST_TEXT, name), true),
        split_words(arena, arena_format(arena, "%.*s", LONGEST_TEXT, text), false)};
    struct tool_verdict verdict = {.kind = TOOL_DOUBTFUL,
                                   .reason = "its words do not say that it only reads"};
    judge_words(&words, &verdict);
    const struct json *hints = json_get(tool, "annotations");
    const struct json *only_reads = json_get(hints, "readOnlyHint");
    if (verdict.kind < TOOL_WRITES &&
        (only_reads ? !json_is_true(only_reads) : json_is_true(json_get(hints, "destructiveHint"))))
        return (struct tool_verdict){.kind = TOOL_WRITES,
                                     .reason = "its server says that it writes"};
    return verdict;
}

static bool tier_offers(enum mcp_tier tier, enum tool_kind kind)
{
    return tier == TIER_FULL || kind <= (tier == TIER_PROJECT ? TOOL_WRITES : TOOL_READS);
}

static const char *find_pattern(struct arena *arena, const struct setting_list *patterns,
                                const char *name, const char *verb)
{
    EACH (pattern, patterns)
        if (fnmatch(pattern->value, name, 0) == 0)
            return arena_format(arena, "%s %s %s", pattern->origin, verb, pattern->value);
    return NULL;
}

struct tool_verdict tool_verdict_of(struct arena *arena, const struct settings *settings,
                                    const struct json *tool)
{
    const struct mcp_settings *mcp = &settings->mcp;
    const char *name = json_get_text(tool, "name");
    const char *denial = find_pattern(arena, &mcp->deny_tools, name, "denies");
    const char *allowance = find_pattern(arena, &mcp->allow_tools, name, "allows");
    const char *policy = NULL;
    struct tool_verdict verdict = find_kind(arena, tool);
    if (denial) {
        verdict.reason = denial;
    } else if (!tier_offers(bounds_highest_tier(settings, &policy), verdict.kind)) {
        verdict.reason =
            arena_format(arena, "%s, which require.mcpTier in %s forbids", verdict.reason, policy);
    } else if (tier_offers(mcp->tier, verdict.kind)) {
        verdict.is_offered = true;
    } else if (allowance) {
        verdict.is_offered = true;
        verdict.reason = allowance;
    } else {
        verdict.reason = arena_format(arena, "%s, and the tier is %s", verdict.reason,
                                      keys[KEY_MCP_TIER].choices[mcp->tier]);
        verdict.remedy =
            arena_format(arena, "the user can add --allow-tool %s, or --tier %s",
                         text_quote(arena, name), verdict.kind <= TOOL_WRITES ? "project" : "full");
    }
    return verdict;
}

const char *tool_verdict_kind_name(enum tool_kind kind)
{
    static const char *const names[] = {"reads", "doubtful", "writes", "browser", "secrets"};
    return names[kind];
}

const char *tool_verdict_explain(struct arena *arena, const char *name,
                                 const struct tool_verdict *verdict)
{
    return arena_format(arena, "this tool is withheld (%.128s): %s%s%s", name, verdict->reason,
                        verdict->remedy ? "; " : "", verdict->remedy ?: "");
}

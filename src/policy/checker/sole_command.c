/* Whether a line is one plain command. Only its syntax counts, so no variable or file can change
 * the answer. */
#include "policy/checker/evaluation.h"

#include <string.h>

/* NULL if the shell would expand any of it. */
static const char *literal(struct arena *arena, const struct word *word)
{
    AUTO_BUFFER struct buffer text = {0};
    for (const struct part *part = word->parts; part; part = part->next) {
        if (part->kind != PART_TEXT || (!part->quoted && strpbrk(part->text, "*?[{")) ||
            (!part->quoted && part == word->parts && strchr("~=", *part->text)))
            return NULL;
        buffer_add_text(&text, part->text);
    }
    return word->assignment ? NULL : buffer_copy(arena, &text);
}

/* As in 2>&1 and >/dev/null. */
static bool opens_no_file(struct arena *arena, const struct redirect *redirect)
{
    for (; redirect; redirect = redirect->next) {
        const char *target = redirect->target ? literal(arena, redirect->target) : NULL;
        if (!target || redirect->kind == REDIRECT_TEXT || redirect->fd == REDIRECT_NAMED_FD ||
            !(redirect->kind == REDIRECT_DUPLICATE ? value_is_number(target)
                                                   : text_equal(target, "/dev/null")))
            return false;
    }
    return true;
}

static struct strings read_script(struct arena *arena, enum shell_kind shell, const char *script)
{
    const struct dialect *dialect = judge_dialect(shell);
    struct strings words = {0};
    if (dialect->windows || strlen(script) > TREE_MAX_BYTES || !value_is_exact(script))
        return words;
    struct parse parse = dialect->parse(arena, script, 0);
    const struct node *node = parse.problem ? NULL : parse.tree;
    for (; node && !node->next && !node->background && !node->negated; node = node->children) {
        if (!opens_no_file(arena, node->redirects))
            break;
        if (node->kind == NODE_LIST || node->kind == NODE_CHAIN || node->kind == NODE_PIPELINE)
            continue;
        if (node->kind != NODE_COMMAND || node->assignments)
            break;
        for (const struct word *word = node->words; word; word = word->next)
            strings_add(arena, &words, literal(arena, word));
        break;
    }
    return words;
}

struct strings judge_sole_command(struct arena *arena, enum shell_kind shell, const char *script,
                                  const struct strings *words)
{
    struct strings sole = script ? read_script(arena, shell, script) : *words;
    EACH (word, &sole)
        if (!*word || !value_is_exact(*word))
            return (struct strings){0};
    return sole.count && !strchr(sole.items[0], '/') ? sole : (struct strings){0};
}

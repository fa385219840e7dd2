#include "policy/checker/tree.h"

#include <string.h>

struct node *tree_node(struct arena *arena, enum node_kind kind, struct node *children)
{
    struct node *node = arena_alloc(arena, sizeof *node);
    node->kind = kind;
    node->children = children;
    return node;
}

struct node *tree_own(struct arena *arena, int operation, struct node *child)
{
    struct node *node = tree_node(arena, NODE_OWN, child);
    node->operation = operation;
    return node;
}

struct part *tree_part(struct arena *arena, enum part_kind kind, const char *text, bool quoted)
{
    struct part *part = arena_alloc(arena, sizeof *part);
    part->kind = kind;
    part->text = text;
    part->quoted = quoted;
    return part;
}

struct word *tree_literal(struct arena *arena, const char *text)
{
    struct word *word = arena_alloc(arena, sizeof *word);
    word->parts = tree_part(arena, PART_TEXT, text, true);
    word->source = text;
    word->length = strlen(text);
    return word;
}

const char *tree_plain_text(const struct word *word)
{
    const struct part *part = word ? word->parts : NULL;
    return part && !part->next && part->kind == PART_TEXT && !part->quoted ? part->text : NULL;
}

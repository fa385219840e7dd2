/* Parses compound commands and function definitions. */
#include "policy/checker/bash/parser.h"
#include "policy/checker/value.h"

#include <string.h>

static struct node *read_body(struct parser *parser)
{
    struct node *list = grammar_list(parser);
    if (!list->children && !parser->zsh)
        scan_unexpected(parser);
    return list;
}

static struct node *read_body_until(struct parser *parser, const char *keyword)
{
    struct node *list = read_body(parser);
    scan_expect_keyword(parser, keyword);
    return list;
}

static struct node *read_block(struct parser *parser)
{
    struct node *body = read_body_until(parser, "}");
    scan_blanks(parser);
    if (parser->zsh && scan_keyword(parser, "always")) {
        scan_blanks(parser);
        scan_expect_keyword(parser, "{");
        body->next = read_body_until(parser, "}");
        body = tree_node(parser->arena, NODE_LIST, body);
    }
    return tree_node(parser->arena, NODE_IF, body);
}

static struct node *read_if(struct parser *parser)
{
    struct node *node = tree_node(parser->arena, NODE_IF, NULL);
    struct node **tail = &node->children;
    do {
        TREE_APPEND(tail, read_body_until(parser, "then"));
        TREE_APPEND(tail, read_body(parser));
    } while (scan_keyword(parser, "elif"));
    if (scan_keyword(parser, "else"))
        *tail = read_body(parser);
    scan_expect_keyword(parser, "fi");
    return node;
}

static struct node *read_while(struct parser *parser)
{
    struct node *condition = read_body_until(parser, "do");
    condition->next = read_body_until(parser, "done");
    return tree_node(parser->arena, NODE_LOOP, condition);
}

static struct node *read_loop_body(struct parser *parser)
{
    scan_blanks(parser);
    scan_take(parser, ";");
    scan_lines(parser);
    if (scan_keyword(parser, "{"))
        return read_body_until(parser, "}");
    if (parser->zsh && !scan_at_keyword(parser, "do"))
        return grammar_command(parser);
    scan_expect_keyword(parser, "do");
    return read_body_until(parser, "done");
}

static struct word *read_words(struct parser *parser)
{
    struct word *words = NULL;
    struct word **tail = &words;
    for (scan_blanks(parser); scan_at_word(parser); scan_blanks(parser))
        TREE_APPEND(tail, word_parse(parser));
    return words;
}

static struct node *read_expression(struct parser *parser, const char *end)
{
    struct node *node = tree_node(parser->arena, NODE_ARITHMETIC, NULL);
    node->words = word_read(parser, TEXT_EXPRESSION, *end == ')' ? ")" : ";)");
    scan_expect(parser, end);
    return node;
}

static struct node *read_counting_for(struct parser *parser)
{
    struct node *start = read_expression(parser, ";");
    struct node *condition = read_expression(parser, ";");
    struct node *step = read_expression(parser, "))");
    condition->next = read_loop_body(parser);
    condition->next->next = step;
    start->next = tree_node(parser->arena, NODE_LOOP, condition);
    return tree_node(parser->arena, NODE_LIST, start);
}

static struct node *read_for_head(struct parser *parser)
{
    struct node *node = tree_node(parser->arena, NODE_FOR, NULL);
    scan_blanks(parser);
    struct word *name = word_parse(parser);
    node->name = arena_copy_bytes(parser->arena, name->source, name->length);
    scan_lines(parser);
    if (scan_keyword(parser, "in")) {
        node->words = read_words(parser);
    } else if (parser->zsh && scan_take(parser, "(")) {
        node->words = read_words(parser);
        scan_expect(parser, ")");
    } else {
        node->words = tree_literal(parser->arena, "@");
        node->words->parts->kind = PART_VARIABLE;
    }
    return node;
}

static struct node *read_for(struct parser *parser)
{
    scan_blanks(parser);
    if (scan_take(parser, "(("))
        return read_counting_for(parser);
    struct node *node = read_for_head(parser);
    node->children = read_loop_body(parser);
    return node;
}

static struct node *read_foreach(struct parser *parser)
{
    struct node *node = read_for_head(parser);
    scan_blanks(parser);
    scan_take(parser, ";");
    node->children = read_body_until(parser, "end");
    return node;
}

static struct node *read_repeat(struct parser *parser)
{
    struct node *count = tree_node(parser->arena, NODE_ARITHMETIC, NULL);
    scan_blanks(parser);
    count->words = word_parse(parser);
    count->next = read_loop_body(parser);
    return tree_node(parser->arena, NODE_LOOP, count);
}

static struct node *read_case(struct parser *parser)
{
    struct node *node = tree_node(parser->arena, NODE_CASE, NULL);
    struct node **arms = &node->children;
    struct word **words = &node->words;
    bool falls_through = false;
    scan_blanks(parser);
    TREE_APPEND(words, word_parse(parser));
    scan_lines(parser);
    scan_expect_keyword(parser, "in");
    for (scan_lines(parser); *parser->at && !scan_at_keyword(parser, "esac"); scan_lines(parser)) {
        scan_take(parser, "(");
        do {
            scan_blanks(parser);
            TREE_APPEND(words, word_parse(parser));
            scan_blanks(parser);
        } while (scan_take(parser, "|"));
        scan_expect(parser, ")");
        TREE_APPEND(arms, grammar_list(parser));
        if (scan_take(parser, ";;&") || scan_take(parser, ";&"))
            falls_through = true;
        else if (!scan_take(parser, ";;"))
            break;
    }
    scan_expect_keyword(parser, "esac");
    return falls_through ? tree_node(parser->arena, NODE_LOOP, node) : node;
}

static struct word *read_test_operator(struct parser *parser)
{
    static const char operators[][3] = {"&&", "||", "(", ")", "<", ">"};
    for (size_t i = 0; i < COUNT_OF(operators); i++)
        if (scan_take(parser, operators[i]))
            return tree_literal(parser->arena, operators[i]);
    scan_unexpected(parser);
    return tree_literal(parser->arena, "");
}

static struct node *read_test(struct parser *parser)
{
    struct node *node = tree_node(parser->arena, NODE_TEST, NULL);
    struct word **tail = &node->words;
    bool regex = false;
    for (scan_lines(parser); *parser->at && !scan_at_keyword(parser, "]]"); scan_lines(parser)) {
        struct word *word = regex && (scan_at_word(parser) || strchr("(|", *parser->at))
                                ? word_read(parser, TEXT_REGEX, "")
                            : scan_at_word(parser) ? word_parse(parser)
                                                   : read_test_operator(parser);
        regex = word->length && text_equal(tree_plain_text(word), "=~");
        TREE_APPEND(tail, word);
    }
    scan_expect_keyword(parser, "]]");
    return node;
}

static struct node *read_function(struct parser *parser)
{
    scan_blanks(parser);
    struct word *name = word_parse(parser);
    scan_blanks(parser);
    return compound_function(parser, name);
}

/* It sets a variable of its name, and runs in the background. */
static struct node *read_coprocess(struct parser *parser)
{
    struct node *naming = tree_node(parser->arena, NODE_COMMAND, NULL);
    scan_blanks(parser);
    size_t length = scan_name_length(parser->at);
    const char *rest = parser->at + length + strspn(parser->at + length, " \t");
    if (length && (*rest == '(' || text_starts_with(rest, "{ "))) {
        naming->assignments = arena_alloc(parser->arena, sizeof *naming->assignments);
        naming->assignments->name = arena_copy_bytes(parser->arena, parser->at, length);
        naming->assignments->value = tree_literal(parser->arena, MARK_NUMBER);
        parser->at = rest;
    }
    naming->next = grammar_command(parser);
    naming->next->background = true;
    return tree_node(parser->arena, NODE_IF, tree_node(parser->arena, NODE_LIST, naming));
}

static struct node *read_brackets(struct parser *parser)
{
    if (scan_at_arithmetic(parser->at - 1) && scan_take(parser, "("))
        return read_expression(parser, "))");
    if (parser->zsh && scan_take(parser, ")")) {
        scan_lines(parser);
        return tree_node(parser->arena, NODE_IF, grammar_command(parser));
    }
    struct node *node = tree_node(parser->arena, NODE_SUBSHELL, read_body(parser));
    scan_expect(parser, ")");
    return node;
}

static const struct form {
    char keyword[9];
    bool zsh_only;
    struct node *(*read)(struct parser *parser);
} forms[] = {
    {"(", false, read_brackets},
    {"{", false, read_block},
    {"if", false, read_if},
    {"while", false, read_while},
    {"until", false, read_while},
    {"for", false, read_for},
    {"select", false, read_for},
    {"case", false, read_case},
    {"[[", false, read_test},
    {"function", false, read_function},
    {"coproc", false, read_coprocess},
    {"foreach", true, read_foreach},
    {"repeat", true, read_repeat},
};

static const struct form *take_form(struct parser *parser)
{
    if (scan_take(parser, "("))
        return forms;
    for (const struct form *form = forms; form < forms + COUNT_OF(forms); form++)
        if (*parser->at == *form->keyword && (parser->zsh || !form->zsh_only) &&
            scan_keyword(parser, form->keyword))
            return form;
    return NULL;
}

struct node *compound_parse(struct parser *parser)
{
    const struct form *form = take_form(parser);
    if (!form || !scan_enter(parser))
        return NULL;
    struct node *node = form->read(parser);
    parser->depth--;
    struct redirect **tail = &node->redirects;
    for (scan_blanks(parser); (*tail = redirect_parse(parser)); scan_blanks(parser))
        tail = &(*tail)->next;
    return node;
}

struct node *compound_function(struct parser *parser, const struct word *name)
{
    struct node *node = tree_node(parser->arena, NODE_FUNCTION, NULL);
    node->name = tree_plain_text(name);
    if (!node->name)
        node->name = arena_copy_bytes(parser->arena, name->source, name->length);
    if (*parser->at == '(' && parser->at[1 + strspn(parser->at + 1, " \t")] == ')')
        parser->at = strchr(parser->at, ')') + 1;
    scan_lines(parser);
    node->children = compound_parse(parser);
    if (!node->children && parser->zsh && scan_enter(parser)) {
        node->children = grammar_command(parser);
        parser->depth--;
    }
    if (!node->children)
        scan_unexpected(parser);
    return node;
}

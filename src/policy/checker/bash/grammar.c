/* Parses lists, pipelines and simple commands. */
#include "policy/checker/bash/parser.h"
#include "policy/checker/value.h"

#include <string.h>

static bool at_closing_keyword(const struct parser *parser)
{
    static const char keywords[][5] = {"then", "else", "elif", "fi", "do",
                                       "done", "esac", "}",    "in", "]]"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (*parser->at == *keywords[i] && scan_at_keyword(parser, keywords[i]))
            return true;
    return parser->zsh && scan_at_keyword(parser, "end");
}

static bool at_list_end(const struct parser *parser)
{
    const char *at = parser->at;
    return !*at || *at == ')' || (*at == ';' && (at[1] == ';' || at[1] == '&')) ||
           at_closing_keyword(parser);
}

static struct word *read_argument(struct parser *parser, bool declares)
{
    const char *start = parser->at;
    struct assignment *assignment = declares ? word_assignment(parser) : NULL;
    if (!assignment)
        return word_parse(parser);
    struct word *word = tree_literal(parser->arena, assignment->name);
    word->source = start;
    word->length = (size_t)(parser->at - start);
    word->assignment = assignment;
    return word;
}

static struct node *read_simple(struct parser *parser)
{
    struct node *node = tree_node(parser->arena, NODE_COMMAND, NULL);
    struct assignment **assignments = &node->assignments;
    struct redirect **redirects = &node->redirects;
    struct word **words = &node->words;
    bool named = false;
    bool declares = false;
    for (;; scan_blanks(parser)) {
        struct redirect *redirect = redirect_parse(parser);
        struct assignment *assignment = redirect || named ? NULL : word_assignment(parser);
        if (redirect) {
            TREE_APPEND(redirects, redirect);
        } else if (assignment) {
            TREE_APPEND(assignments, assignment);
        } else if (!scan_at_word(parser) || (parser->zsh && scan_at_keyword(parser, "}"))) {
            break;
        } else {
            struct word *word = read_argument(parser, declares);
            const char *name = named ? NULL : tree_plain_text(word);
            TREE_APPEND(words, word);
            named = true;
            declares |= name && value_listed(name, "export local declare typeset readonly");
        }
    }
    bool only_words = !node->assignments && !node->redirects;
    if (only_words && !node->words)
        scan_unexpected(parser);
    else if (only_words && !node->words->next && *parser->at == '(' &&
             parser->at[1 + strspn(parser->at + 1, " \t")] == ')')
        return compound_function(parser, node->words);
    return node;
}

struct node *grammar_command(struct parser *parser)
{
    if (at_closing_keyword(parser))
        scan_unexpected(parser);
    struct node *node = compound_parse(parser);
    return node ? node : read_simple(parser);
}

/* Reads `!` and `time`, and returns whether there was either. */
static bool read_pipeline_prefix(struct parser *parser, bool *negated)
{
    const char *start = parser->at;
    for (;; scan_blanks(parser)) {
        if (scan_keyword(parser, "!")) {
            *negated = !*negated;
        } else if (scan_keyword(parser, "time")) {
            scan_blanks(parser);
            if (scan_keyword(parser, "-p"))
                scan_blanks(parser);
            scan_keyword(parser, "--");
        } else {
            return parser->at != start;
        }
    }
}

static bool take_pipe(struct parser *parser)
{
    scan_blanks(parser);
    if (text_starts_with(parser->at, "||") || !scan_take(parser, "|"))
        return false;
    scan_take(parser, "&");
    scan_lines(parser);
    return true;
}

static struct node *read_pipeline(struct parser *parser)
{
    bool negated = false;
    if (read_pipeline_prefix(parser, &negated) && strchr(";\n", *parser->at))
        return tree_node(parser->arena, NODE_LIST, NULL);
    struct node *first = grammar_command(parser);
    for (struct node *last = first; take_pipe(parser); last = last->next)
        last->next = grammar_command(parser);
    struct node *node = first->next ? tree_node(parser->arena, NODE_PIPELINE, first) : first;
    node->negated = negated;
    return node;
}

static struct node *read_chain(struct parser *parser)
{
    struct node *first = read_pipeline(parser);
    for (struct node *last = first;; last = last->next) {
        bool both = scan_take(parser, "&&");
        if (!both && !scan_take(parser, "||"))
            break;
        scan_lines(parser);
        last->next = read_pipeline(parser);
        last->next->joint = both ? JOINT_AND : JOINT_OR;
    }
    return first->next ? tree_node(parser->arena, NODE_CHAIN, first) : first;
}

/* A chain with the separator behind it; a newline is left. */
static struct node *read_statement(struct parser *parser)
{
    struct node *node = read_chain(parser);
    if (scan_take(parser, "&")) {
        node->background = true;
        if (parser->zsh && !scan_take(parser, "!"))
            scan_take(parser, "|");
    } else if (!at_list_end(parser) && *parser->at != '\n' && !scan_take(parser, ";")) {
        scan_unexpected(parser);
    }
    scan_blanks(parser);
    return node;
}

struct node *grammar_list(struct parser *parser)
{
    struct node *list = tree_node(parser->arena, NODE_LIST, NULL);
    struct node **tail = &list->children;
    for (scan_lines(parser); !at_list_end(parser); scan_lines(parser))
        TREE_APPEND(tail, read_statement(parser));
    return list;
}

struct parse grammar_parse(struct arena *arena, const char *text, unsigned depth, bool zsh)
{
    struct parser parser = {.arena = arena, .at = text, .depth = depth, .zsh = zsh};
    struct node *list = tree_node(arena, NODE_LIST, NULL);
    struct node **tail = &list->children;
    struct node **line = tail;
    for (scan_lines(&parser); *parser.at; scan_lines(&parser)) {
        TREE_APPEND(tail, read_statement(&parser));
        if (*parser.at == '\n')
            line = tail;
    }
    /* The shell runs each whole line before it reads the next. */
    if (parser.problem)
        *line = NULL;
    return (struct parse){.tree = list, .problem = parser.problem};
}

/* The smallest steps of the parser: blanks, keywords and problems. */
#include "policy/checker/bash/parser.h"

#include <ctype.h>
#include <string.h>

void scan_fail(struct parser *parser, const char *problem)
{
    if (!parser->problem)
        parser->problem = problem;
    parser->at += strlen(parser->at);
}

void scan_unexpected(struct parser *parser)
{
    const char *at = parser->at;
    int length = 1;
    if (parser->problem)
        return;
    if (!*at || *at == '\n') {
        scan_fail(parser, *at ? "a line ends too early" : "it ends too early");
        return;
    }
    while (length < 24 && !scan_ends_word(*at) && !scan_ends_word(at[length]))
        length++;
    scan_fail(parser, arena_format(parser->arena, "`%.*s` is out of place", length, at));
}

bool scan_enter(struct parser *parser)
{
    if (parser->depth >= TREE_MAX_DEPTH) {
        scan_fail(parser, "its nesting is deeper than 200 levels");
        return false;
    }
    parser->depth++;
    return true;
}

void scan_blanks(struct parser *parser)
{
    for (;;) {
        if (*parser->at == ' ' || *parser->at == '\t')
            parser->at++;
        else if (!scan_take(parser, "\\\n"))
            break;
    }
    if (*parser->at == '#')
        parser->at = strchrnul(parser->at, '\n');
}

void scan_lines(struct parser *parser)
{
    for (scan_blanks(parser); scan_take(parser, "\n"); scan_blanks(parser))
        redirect_read_documents(parser);
}

bool scan_take(struct parser *parser, const char *text)
{
    const char *rest = *parser->at == *text ? text_after(parser->at, text) : NULL;
    if (rest)
        parser->at = rest;
    return rest != NULL;
}

void scan_expect(struct parser *parser, const char *text)
{
    if (scan_take(parser, text) || parser->problem)
        return;
    if (*parser->at)
        scan_unexpected(parser);
    else
        scan_fail(parser, arena_format(parser->arena, "a closing `%s` is missing", text));
}

bool scan_ends_word(char byte)
{
    return strchr(" \t\n;&|<>()", byte) != NULL;
}

bool scan_at_word(const struct parser *parser)
{
    const char *at = parser->at;
    return !scan_ends_word(*at) || ((*at == '<' || *at == '>') && at[1] == '(');
}

bool scan_at_keyword(const struct parser *parser, const char *keyword)
{
    const char *rest = *parser->at == *keyword ? text_after(parser->at, keyword) : NULL;
    while (rest && text_starts_with(rest, "\\\n"))
        rest += 2;
    return rest && scan_ends_word(*rest);
}

bool scan_keyword(struct parser *parser, const char *keyword)
{
    return scan_at_keyword(parser, keyword) && scan_take(parser, keyword);
}

void scan_expect_keyword(struct parser *parser, const char *keyword)
{
    if (*parser->at && !scan_at_keyword(parser, keyword))
        scan_unexpected(parser);
    scan_expect(parser, keyword);
}

size_t scan_name_length(const char *text)
{
    return isdigit((unsigned char)*text) ? 0 : text_name_length(text, "_");
}

bool scan_at_arithmetic(const char *text)
{
    enum { LONGEST_LOOK = 2048 };
    const char *start = text;
    size_t open = 0;
    char quote = '\0';
    if (!text_starts_with(text, "(("))
        return false;
    for (text += 2; *text && text - start < LONGEST_LOOK; text++) {
        if (*text == '\\' && quote != '\'' && text[1])
            text++;
        else if (quote && *text == quote)
            quote = '\0';
        else if (quote)
            continue;
        else if (strchr("'\"`", *text))
            quote = *text;
        else if (*text == '(')
            open++;
        else if (*text == ')' && open-- == 0)
            return text[1] == ')';
    }
    return true;
}

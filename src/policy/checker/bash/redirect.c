/* Parses redirections and here-documents. */
#include "base/buffer.h"
#include "policy/checker/bash/parser.h"

#include <stdlib.h>
#include <string.h>

/* Longest first. */
static const struct redirect_spelling {
    char text[4];
    enum redirect_kind kind;
    int fd;
} spellings[] = {
    {"&>>", REDIRECT_APPEND, 1},   {"&>", REDIRECT_WRITE, 1}, {"<<<", REDIRECT_TEXT, 0},
    {"<<-", REDIRECT_TEXT, 0},     {"<<", REDIRECT_TEXT, 0},  {"<&", REDIRECT_DUPLICATE, 0},
    {"<>", REDIRECT_UPDATE, 0},    {"<", REDIRECT_READ, 0},   {">>", REDIRECT_APPEND, 1},
    {">&", REDIRECT_DUPLICATE, 1}, {">|", REDIRECT_WRITE, 1}, {">", REDIRECT_WRITE, 1},
};

/* Expansions in a delimiter are not performed; only its quotes go. */
static void expect_document(struct parser *parser, struct redirect *redirect, bool strips_tabs)
{
    const struct word *word = redirect->target;
    struct document document = {.redirect = redirect, .strips_tabs = strips_tabs};
    AUTO_BUFFER struct buffer delimiter = {0};
    bool is_text = true;
    for (const struct part *part = word->parts; part; part = part->next) {
        document.quoted |= part->quoted;
        is_text &= part->kind == PART_TEXT;
        if (is_text)
            buffer_add_text(&delimiter, part->text);
    }
    if (!is_text) {
        buffer_truncate(&delimiter, 0);
        for (size_t i = 0; i < word->length; i++) {
            if (strchr("\\'", word->source[i]))
                scan_fail(parser, "the end of a here-document is unclear");
            if (word->source[i] != '"')
                buffer_add_char(&delimiter, word->source[i]);
        }
    }
    document.delimiter = buffer_copy(parser->arena, &delimiter);
    redirect->target = tree_literal(parser->arena, "");
    PUSH(parser->arena, &parser->documents, document);
}

/* Where the operator would start, behind a descriptor's number or {name}. */
static const char *skip_descriptor(const char *at, int *fd)
{
    size_t digits = strspn(at, "0123456789");
    size_t name = *at == '{' ? scan_name_length(at + 1) : 0;
    const char *rest = name && at[name + 1] == '}' ? at + name + 2 : at + digits;
    if (rest == at || (*rest != '<' && *rest != '>'))
        return at;
    *fd = digits && digits < 9 ? (int)strtol(at, NULL, 10) : REDIRECT_NAMED_FD;
    return rest;
}

struct redirect *redirect_parse(struct parser *parser)
{
    int fd = -1;
    const char *at = skip_descriptor(parser->at, &fd);
    if ((*at != '<' && *at != '>' && (*at != '&' || at[1] != '>')) || at[1] == '(')
        return NULL;
    const struct redirect_spelling *spelling = spellings;
    while (!text_starts_with(at, spelling->text))
        spelling++;
    parser->at = at + strlen(spelling->text);
    if (parser->zsh && spelling->fd == 1 && !scan_take(parser, "!"))
        scan_take(parser, "|");
    scan_blanks(parser);

    struct redirect *redirect = arena_alloc(parser->arena, sizeof *redirect);
    redirect->kind = spelling->kind;
    redirect->fd = fd == -1 ? spelling->fd : fd;
    if (spelling->kind != REDIRECT_DUPLICATE && skip_descriptor(parser->at, &fd) != parser->at)
        scan_unexpected(parser);
    redirect->target = word_parse(parser);
    if (spelling->kind == REDIRECT_TEXT && spelling->text[2] != '<')
        expect_document(parser, redirect, spelling->text[2] == '-');
    return redirect;
}

/* Adds one line to `body`, without its newline. */
static void read_line(struct parser *parser, const struct document *document, struct buffer *body)
{
    if (document->strips_tabs)
        parser->at += strspn(parser->at, "\t");
    while (*parser->at && !scan_take(parser, "\n")) {
        if (!document->quoted && scan_take(parser, "\\\n"))
            continue;
        size_t length = strcspn(parser->at, "\\\n");
        if (!length)
            length = !document->quoted && parser->at[1] ? 2 : 1;
        buffer_add(body, parser->at, length);
        parser->at += length;
    }
}

static struct word *read_document(struct parser *parser, const struct document *document)
{
    AUTO_BUFFER struct buffer body = {0};
    while (*parser->at) {
        size_t start = body.length;
        const char *rest =
            text_after(parser->at + (document->strips_tabs ? strspn(parser->at, "\t") : 0),
                       document->delimiter);
        /* Inside $(...), the closing bracket may follow on the last line. */
        if (rest && parser->substitutions && rest[strcspn(rest, ")\n")] == ')') {
            parser->at = rest;
            break;
        }
        read_line(parser, document, &body);
        if (strcmp(buffer_text(&body) + start, document->delimiter) == 0) {
            buffer_truncate(&body, start);
            break;
        }
        buffer_add_char(&body, '\n');
    }
    const char *text = buffer_copy(parser->arena, &body);
    if (document->quoted)
        return tree_literal(parser->arena, text);
    struct parser inner = {
        .arena = parser->arena, .at = text, .depth = parser->depth, .zsh = parser->zsh};
    struct word *word = word_read(&inner, TEXT_DOCUMENT, "");
    /* The shell meets a fault in here only when it runs the command. */
    if (inner.problem)
        word->parts = tree_part(parser->arena, PART_OPAQUE, inner.problem, true);
    return word;
}

void redirect_read_documents(struct parser *parser)
{
    EACH (document, &parser->documents)
        document->redirect->target = read_document(parser, document);
    parser->documents.count = 0;
}

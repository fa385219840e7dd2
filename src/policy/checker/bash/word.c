/* Parses words: quotes, escapes and where each kind of text ends. */
#include "policy/checker/bash/parser.h"

#include <string.h>

struct word_reader {
    struct parser *parser;
    enum text_mode mode;
    const char *stops;
    const char *start;
    struct part **tail;
    size_t open;        /* brackets */
    bool in_apostrophe; /* where they are letters, they still hide a stop */
};

static bool is_quoted(enum text_mode mode)
{
    return mode == TEXT_QUOTED || mode == TEXT_DOCUMENT || mode == TEXT_QUOTED_OPERAND ||
           mode == TEXT_EXPRESSION;
}

static void add_text(struct word_reader *reader, size_t skipped, size_t length, bool quoted)
{
    struct parser *parser = reader->parser;
    const char *text = arena_copy_bytes(parser->arena, parser->at + skipped, length);
    TREE_APPEND(reader->tail, tree_part(parser->arena, PART_TEXT, text, quoted));
    parser->at += skipped + length;
}

static void read_escape(struct word_reader *reader)
{
    char next = reader->parser->at[1];
    const char *escapable = reader->mode == TEXT_DOCUMENT         ? "$`\\"
                            : reader->mode == TEXT_QUOTED_OPERAND ? "$`\\\"}"
                                                                  : "$`\\\"";
    if (next == '\n')
        reader->parser->at += 2;
    else if (!next)
        add_text(reader, 0, 1, true);
    else if (!is_quoted(reader->mode) || strchr(escapable, next))
        add_text(reader, 1, 1, true);
    else
        add_text(reader, 0, 2, true);
}

static void read_single_quotes(struct word_reader *reader)
{
    struct parser *parser = reader->parser;
    add_text(reader, 1, strcspn(parser->at + 1, "'"), true);
    if (!scan_take(parser, "'"))
        scan_fail(parser, "a single quote is not closed");
}

static void read_double_quotes(struct word_reader *reader)
{
    struct parser *parser = reader->parser;
    parser->at++;
    *reader->tail = word_read(parser, TEXT_QUOTED, "\"")->parts;
    if (!*reader->tail)
        add_text(reader, 0, 0, true);
    while (*reader->tail)
        reader->tail = &(*reader->tail)->next;
    if (!scan_take(parser, "\""))
        scan_fail(parser, "a double quote is not closed");
}

/* Bash's @(a|b) and its kin; with no `length`, Zsh's (a|b) or a glob's qualifiers. */
static void read_group(struct word_reader *reader, size_t length)
{
    struct parser *parser = reader->parser;
    const char *kind = arena_copy_bytes(parser->arena, parser->at, length);
    struct part *part = tree_part(parser->arena, PART_PATTERN, kind, false);
    parser->at += length + 1;
    if (!scan_enter(parser))
        return;
    part->operand = word_read(parser, TEXT_PATTERN, ")");
    scan_expect(parser, ")");
    parser->depth--;
    TREE_APPEND(reader->tail, part);
}

/* The forms that end in an opening bracket. */
static bool read_bracketed(struct word_reader *reader)
{
    struct parser *parser = reader->parser;
    const char *at = parser->at;
    bool first = at == reader->start;
    if (is_quoted(reader->mode) || reader->mode == TEXT_REGEX)
        return false;
    if (at[1] == '(' && (*at == '<' || *at == '>' || (*at == '=' && parser->zsh && first))) {
        parser->at += 2;
        TREE_APPEND(reader->tail,
                    dollar_commands(parser, *at == '>' ? PART_WRITE_TO : PART_READ_FROM, true));
    } else if (parser->zsh && reader->mode == TEXT_WORD && *at == '(' && !first && at[1] != ')') {
        read_group(reader, 0);
    } else if (!parser->zsh && at[1] == '(' && strchr("?*+@!", *at)) {
        read_group(reader, 1);
    } else {
        return false;
    }
    return true;
}

static bool at_stop(const struct word_reader *reader)
{
    char byte = *reader->parser->at;
    if (reader->open || reader->in_apostrophe)
        return false;
    if (reader->mode == TEXT_WORD)
        return scan_ends_word(byte);
    if (reader->mode == TEXT_REGEX)
        return scan_ends_word(byte) && byte != '(' && byte != '|';
    return strchr(reader->stops, byte) != NULL;
}

static void track_nesting(struct word_reader *reader, char byte)
{
    enum text_mode mode = reader->mode;
    const char *pair = *reader->stops == ']' ? "[]" : "()";
    if (byte == '\'' && (mode == TEXT_QUOTED_OPERAND || mode == TEXT_EXPRESSION))
        reader->in_apostrophe = !reader->in_apostrophe;
    if (reader->in_apostrophe ||
        (mode != TEXT_EXPRESSION && mode != TEXT_PATTERN && mode != TEXT_REGEX))
        return;
    if (byte == pair[0])
        reader->open++;
    else if (byte == pair[1] && reader->open)
        reader->open--;
}

static void read_plain(struct word_reader *reader)
{
    const char *at = reader->parser->at;
    bool quoted = is_quoted(reader->mode);
    const char *special = reader->mode == TEXT_WORD ? "\\'\"$` \t\n;&|<>()"
                          : reader->mode == TEXT_QUOTED || reader->mode == TEXT_DOCUMENT
                              ? "\\\"$`"
                              : "\\'\"$` \t\n;&|<>()[]}/:";
    size_t length = 1 + strcspn(at + 1, special);
    if (!quoted && length > 1 && at[length] == '(' && strchr("?*+@!", at[length - 1]))
        length--;
    track_nesting(reader, *at);
    add_text(reader, 0, length, quoted);
}

struct word *word_read(struct parser *parser, enum text_mode mode, const char *stops)
{
    struct word *word = arena_alloc(parser->arena, sizeof *word);
    struct word_reader reader = {
        .parser = parser, .mode = mode, .stops = stops, .start = parser->at, .tail = &word->parts};
    while (*parser->at) {
        char byte = *parser->at;
        if (read_bracketed(&reader))
            continue;
        if (at_stop(&reader))
            break;
        if (byte == '\\')
            read_escape(&reader);
        else if (byte == '$' || byte == '`')
            TREE_APPEND(reader.tail, dollar_parse(parser, mode));
        else if (byte == '\'' && !is_quoted(mode))
            read_single_quotes(&reader);
        else if (byte == '"' && mode != TEXT_DOCUMENT && !reader.in_apostrophe)
            read_double_quotes(&reader);
        else
            read_plain(&reader);
    }
    word->source = reader.start;
    word->length = (size_t)(parser->at - reader.start);
    return word;
}

struct word *word_parse(struct parser *parser)
{
    if (!scan_at_word(parser))
        scan_unexpected(parser);
    return word_read(parser, TEXT_WORD, "");
}

static struct word *read_array(struct parser *parser)
{
    struct word *items = NULL;
    struct word **tail = &items;
    for (scan_lines(parser); scan_at_word(parser); scan_lines(parser))
        TREE_APPEND(tail, word_parse(parser));
    scan_expect(parser, ")");
    return items;
}

/* Past the index that starts at `at`, if the line holds its end. */
static const char *skip_index(const char *at)
{
    enum { LONGEST_INDEX = 1024 };
    size_t open = 0;
    for (size_t i = 0; i < LONGEST_INDEX && at[i] && at[i] != '\n'; i++) {
        open += at[i] == '[';
        if (at[i] == ']' && --open == 0)
            return at + i + 1;
    }
    return at;
}

struct assignment *word_assignment(struct parser *parser)
{
    size_t length = scan_name_length(parser->at);
    const char *sign = parser->at + length;
    if (*sign == '[')
        sign = skip_index(sign);
    if (!length || sign[*sign == '+'] != '=')
        return NULL;
    struct assignment *assignment = arena_alloc(parser->arena, sizeof *assignment);
    assignment->name = arena_copy_bytes(parser->arena, parser->at, length);
    parser->at += length;
    if (scan_take(parser, "[")) {
        assignment->index = word_read(parser, TEXT_EXPRESSION, "]");
        scan_expect(parser, "]");
    }
    assignment->appends = scan_take(parser, "+");
    scan_expect(parser, "=");
    assignment->is_array = scan_take(parser, "(");
    assignment->value =
        assignment->is_array ? read_array(parser) : word_read(parser, TEXT_WORD, "");
    return assignment;
}

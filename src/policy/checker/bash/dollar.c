/* Parses what starts with a dollar sign or a backtick. */
#include "base/buffer.h"
#include "policy/checker/bash/parser.h"
#include "policy/checker/value.h"

#include <ctype.h>
#include <string.h>

/* Longest first. */
static const struct operator_spelling {
    char text[3];
    int operation;
} operators[] = {
    {":-", VARIABLE_DEFAULT | VARIABLE_COLON},
    {":=", VARIABLE_ASSIGN | VARIABLE_COLON},
    {":?", VARIABLE_REQUIRE | VARIABLE_COLON},
    {":+", VARIABLE_ALTERNATIVE | VARIABLE_COLON},
    {"##", VARIABLE_DROP_PREFIX | VARIABLE_DOUBLED},
    {"%%", VARIABLE_DROP_SUFFIX | VARIABLE_DOUBLED},
    {"//", VARIABLE_REPLACE | VARIABLE_DOUBLED},
    {"/#", VARIABLE_REPLACE_PREFIX},
    {"/%", VARIABLE_REPLACE_SUFFIX},
    {"^^", VARIABLE_UPPER | VARIABLE_DOUBLED},
    {",,", VARIABLE_LOWER | VARIABLE_DOUBLED},
    {"@Q", VARIABLE_TRANSFORM},
    {"@U", VARIABLE_UPPER | VARIABLE_DOUBLED},
    {"@L", VARIABLE_LOWER | VARIABLE_DOUBLED},
    {"@u", VARIABLE_UPPER},
    {"-", VARIABLE_DEFAULT},
    {"=", VARIABLE_ASSIGN},
    {"?", VARIABLE_REQUIRE},
    {"+", VARIABLE_ALTERNATIVE},
    {":", VARIABLE_SLICE},
    {"#", VARIABLE_DROP_PREFIX},
    {"%", VARIABLE_DROP_SUFFIX},
    {"/", VARIABLE_REPLACE},
    {"^", VARIABLE_UPPER},
    {",", VARIABLE_LOWER},
};

static unsigned read_digits(const char **at, const char *end, unsigned base, unsigned most)
{
    static const char digits[] = "0123456789abcdef";
    unsigned number = 0;
    for (const char *digit; most && *at < end; most--, ++*at) {
        if (!(digit = memchr(digits, tolower((unsigned char)**at), base)))
            break;
        number = number * base + (unsigned)(digit - digits);
    }
    return number;
}

static void add_utf8(struct buffer *out, unsigned point)
{
    int more = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    buffer_add_char(out, (char)((0xff80U >> more) | ((point >> (6 * more)) & 0x1f)));
    while (more--)
        buffer_add_char(out, (char)(0x80 | ((point >> (6 * more)) & 0x3f)));
}

/* Reads what follows a backslash, and returns where it ends. */
static const char *add_escape(struct buffer *out, const char *at, const char *end,
                              enum escape_style style)
{
    bool echo = style == ESCAPES_ECHO;
    static const char letters[] = "abeEfnrtv\\'\"?";
    static const char meanings[] = "\a\b\033\033\f\n\r\t\v\\'\"?";
    const char *letter = strchr(letters, *at);
    unsigned code = '\\';
    if (letter && (!echo || *letter == '\\' || isalpha((unsigned char)*letter))) {
        code = (unsigned char)meanings[letter - letters];
        at++;
    } else if (*at >= '0' && *at <= '7') {
        code = read_digits(&at, end, 8, echo && *at == '0' ? 4 : 3) & 0xff;
    } else if (strchr("xuU", *at) && at + 1 < end && isxdigit((unsigned char)at[1])) {
        char kind = *at++;
        code = read_digits(&at, end, 16, kind == 'x' ? 2 : kind == 'u' ? 4 : 8);
        if (kind != 'x' && code >= 0x80) {
            add_utf8(out, code);
            return at;
        }
    } else if (*at == 'c' && style == ESCAPES_QUOTE && at + 1 < end) {
        code = (unsigned char)at[1] & 0x1f;
        at += 2;
    }
    char byte[] = {(char)(code || style == ESCAPES_QUOTE ? code : '\n'), '\0'};
    buffer_add(out, value_is_exact(byte) ? byte : MARK_UNKNOWN, 1);
    return at;
}

const char *dollar_unescape(struct arena *arena, const char *text, size_t length,
                            enum escape_style style)
{
    AUTO_BUFFER struct buffer out = {0};
    for (const char *end = text + length; text < end;) {
        if (*text == '\\' && text + 1 < end)
            text = add_escape(&out, text + 1, end, style);
        else
            buffer_add_char(&out, *text++);
    }
    return buffer_copy(arena, &out);
}

static struct part *read_escaped_quotes(struct parser *parser)
{
    const char *start = parser->at;
    while (*parser->at && *parser->at != '\'')
        parser->at += *parser->at == '\\' && parser->at[1] ? 2 : 1;
    const char *text =
        dollar_unescape(parser->arena, start, (size_t)(parser->at - start), ESCAPES_QUOTE);
    if (!scan_take(parser, "'"))
        scan_fail(parser, "a single quote is not closed");
    return tree_part(parser->arena, PART_TEXT, text, true);
}

static struct part *read_backticks(struct parser *parser, bool quoted, bool in_double_quotes)
{
    AUTO_BUFFER struct buffer text = {0};
    while (*parser->at && *parser->at != '`') {
        const char *at = parser->at;
        if (*at == '\\' && at[1] && strchr(in_double_quotes ? "$`\\\"" : "$`\\", at[1]))
            parser->at++;
        buffer_add_char(&text, *parser->at++);
    }
    if (!scan_take(parser, "`"))
        scan_fail(parser, "a backtick is not closed");
    struct parse inner = grammar_parse(parser->arena, buffer_copy(parser->arena, &text),
                                       parser->depth + 1, parser->zsh);
    /* The shell meets a fault in here only when it runs the command. */
    struct part *part =
        tree_part(parser->arena, inner.problem ? PART_OPAQUE : PART_COMMAND, inner.problem, quoted);
    part->body = inner.tree;
    return part;
}

struct part *dollar_commands(struct parser *parser, enum part_kind kind, bool quoted)
{
    struct part *part = tree_part(parser->arena, kind, NULL, quoted);
    if (!scan_enter(parser))
        return part;
    /* A newline in here does not start the here-documents of the command around it. */
    __typeof__(parser->documents) outer = parser->documents;
    memset(&parser->documents, 0, sizeof parser->documents);
    parser->substitutions++;
    part->body = grammar_list(parser);
    parser->substitutions--;
    scan_expect(parser, ")");
    EACH (document, &parser->documents)
        PUSH(parser->arena, &outer, *document);
    parser->documents = outer;
    parser->depth--;
    return part;
}

static struct part *read_arithmetic(struct parser *parser, const char *end, bool quoted)
{
    struct part *part = tree_part(parser->arena, PART_ARITHMETIC, NULL, quoted);
    if (!scan_enter(parser))
        return part;
    part->operand = word_read(parser, TEXT_EXPRESSION, end);
    scan_expect(parser, end);
    parser->depth--;
    return part;
}

static size_t name_length(const char *at, bool braced)
{
    size_t length = scan_name_length(at);
    if (!length && isdigit((unsigned char)*at))
        return braced ? strspn(at, "0123456789") : 1;
    return length ? length : *at && strchr("@*#?-$!", *at);
}

static void read_name(struct parser *parser, struct part *part, bool braced)
{
    size_t length = name_length(parser->at, braced);
    part->text = arena_copy_bytes(parser->arena, parser->at, length);
    parser->at += length;
    if (length && (braced || parser->zsh) && *parser->at == '[' && scan_enter(parser)) {
        parser->at++;
        part->index = word_read(parser, TEXT_EXPRESSION, braced ? "]}" : "]");
        if (!scan_take(parser, "]"))
            part->kind = PART_OPAQUE;
        parser->depth--;
    }
}

static void read_zsh_modifiers(struct parser *parser, struct part *part)
{
    while (parser->zsh && *parser->at == ':' && parser->at[1] &&
           strchr("htreaAlu", parser->at[1])) {
        char letter = parser->at[1];
        part->operation = part->operation ? VARIABLE_TRANSFORM
                          : letter == 'h' ? VARIABLE_HEAD
                          : letter == 't' ? VARIABLE_TAIL
                                          : VARIABLE_TRANSFORM;
        parser->at += 2;
    }
}

/* Zsh's ${(flags)name}, of which only a few can run code. */
static void read_zsh_flags(struct parser *parser, struct part *part)
{
    if (scan_take(parser, "(")) {
        parser->at += strspn(parser->at, "@ULCfFkvoOnuqQzwjs:,./ ");
        part->operation = VARIABLE_TRANSFORM;
        if (!scan_take(parser, ")"))
            part->kind = PART_OPAQUE;
    }
    if (scan_take(parser, "="))
        part->operation |= VARIABLE_SPLIT;
}

static void read_operation(struct parser *parser, struct part *part)
{
    const struct operator_spelling *found = operators;
    while (found < operators + COUNT_OF(operators) && !scan_take(parser, found->text))
        found++;
    int operation = found < operators + COUNT_OF(operators) ? found->operation : VARIABLE_PLAIN;
    int kind = operation & VARIABLE_OPERATIONS;
    if (!kind || (part->operation & VARIABLE_OPERATIONS))
        part->kind = PART_OPAQUE;
    part->operation |= operation;

    bool replaces = kind >= VARIABLE_REPLACE && kind <= VARIABLE_REPLACE_SUFFIX;
    enum text_mode mode = kind == VARIABLE_SLICE                  ? TEXT_EXPRESSION
                          : kind < VARIABLE_SLICE && part->quoted ? TEXT_QUOTED_OPERAND
                                                                  : TEXT_OPERAND;
    /* In ${name///text}, the third slash is the pattern. */
    bool slash = operation == (VARIABLE_REPLACE | VARIABLE_DOUBLED) && scan_take(parser, "/");
    part->operand = word_read(parser, mode, replaces ? "}/" : kind == VARIABLE_SLICE ? "}:" : "}");
    if (slash) {
        struct part *first = tree_part(parser->arena, PART_TEXT, "/", true);
        first->next = part->operand->parts;
        part->operand->parts = first;
    }
    if (scan_take(parser, replaces ? "/" : ":"))
        part->replacement = word_read(parser, mode, "}");
}

static struct part *read_braces(struct parser *parser, bool quoted)
{
    struct part *part = tree_part(parser->arena, PART_VARIABLE, NULL, quoted);
    if (!scan_enter(parser))
        return part;
    if (parser->zsh)
        read_zsh_flags(parser, part);
    if ((*parser->at == '#' || *parser->at == '!') && name_length(parser->at + 1, true))
        part->prefix = *parser->at++;
    if (text_starts_with(parser->at, "$(") || text_starts_with(parser->at, "${"))
        part->text = "";
    else
        read_name(parser, part, true);
    if (!*part->text)
        part->kind = PART_OPAQUE;
    read_zsh_modifiers(parser, part);
    if (*parser->at != '}')
        read_operation(parser, part);
    if (part->kind == PART_OPAQUE)
        part->text = "a ${...} has a form that is not known";
    scan_expect(parser, "}");
    parser->depth--;
    return part;
}

static struct part *read_bare(struct parser *parser, bool quoted)
{
    struct part *part = tree_part(parser->arena, PART_VARIABLE, NULL, quoted);
    char sign = *parser->at;
    if (parser->zsh && sign && strchr("=~#", sign) && scan_name_length(parser->at + 1)) {
        parser->at++;
        part->prefix = sign == '#' ? '#' : '\0';
        part->operation = sign == '=' ? VARIABLE_SPLIT : VARIABLE_PLAIN;
    }
    read_name(parser, part, false);
    if (!*part->text)
        return tree_part(parser->arena, PART_TEXT, "$", quoted);
    read_zsh_modifiers(parser, part);
    part->bare = !parser->zsh && !quoted;
    if (sign == '~')
        return tree_part(parser->arena, PART_OPAQUE, "a value is used as a pattern", quoted);
    return part;
}

struct part *dollar_parse(struct parser *parser, enum text_mode mode)
{
    bool in_quotes = mode == TEXT_QUOTED || mode == TEXT_DOCUMENT;
    bool quoted = in_quotes || mode == TEXT_QUOTED_OPERAND || mode == TEXT_EXPRESSION;
    if (*parser->at++ == '`')
        return read_backticks(parser, quoted, mode == TEXT_QUOTED);
    while (scan_take(parser, "\\\n"))
        continue;
    if (scan_at_arithmetic(parser->at) && scan_take(parser, "(("))
        return read_arithmetic(parser, "))", quoted);
    if (scan_take(parser, "("))
        return dollar_commands(parser, PART_COMMAND, quoted);
    if (scan_take(parser, "["))
        return read_arithmetic(parser, "]", quoted);
    if (scan_take(parser, "{"))
        return read_braces(parser, quoted);
    if (!in_quotes && scan_take(parser, "'")) {
        struct part *part = read_escaped_quotes(parser);
        /* Inside "${...}", Bash expands the result once more. */
        if (quoted && strpbrk(part->text, "$`"))
            return tree_part(parser->arena, PART_OPAQUE, "a $'...' is expanded twice", true);
        return part;
    }
    if (!in_quotes && *parser->at == '"')
        return tree_part(parser->arena, PART_TEXT, "", true);
    return read_bare(parser, quoted);
}

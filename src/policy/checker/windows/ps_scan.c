#include "policy/checker/windows/ps_scan.h"

#include "base/buffer.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *written;
    char plain;
} look_alikes[] = {
    {"\u2018", '\''}, {"\u2019", '\''},  {"\u201a", '\''}, {"\u201b", '\''}, {"\u201c", '"'},
    {"\u201d", '"'},  {"\u201e", '"'},   {"\u2013", '-'},  {"\u2014", '-'},  {"\u2015", '-'},
    {"\u00a0", ' '},  {"\xc2\x85", ' '}, {"\u2028", ' '},  {"\u2029", ' '},  {"\ufeff", ' '},
    {"\r\n", '\n'},   {"\r", '\n'},
};

const char *ps_scan_normalise(struct arena *arena, const char *text)
{
    char *plain = arena_alloc(arena, strlen(text) + 1);
    for (char *out = plain; *text; out++) {
        *out = *text++;
        if (*out != '\r' && !(*out & 0x80))
            continue;
        for (size_t i = 0; i < COUNT_OF(look_alikes); i++) {
            const char *rest = text_after(text - 1, look_alikes[i].written);
            if (rest) {
                *out = look_alikes[i].plain;
                text = rest;
                break;
            }
        }
    }
    return plain;
}

void ps_scan_fail(struct ps_scan *scan, const char *problem)
{
    if (!scan->problem)
        scan->problem = problem;
    scan->at = "";
}

void ps_scan_enter(struct ps_scan *scan)
{
    if (++scan->depth > TREE_MAX_DEPTH)
        ps_scan_fail(scan, "it is nested more than 200 levels deep");
}

void ps_scan_leave(struct ps_scan *scan)
{
    scan->depth--;
}

static void pass_comment_block(struct ps_scan *scan)
{
    const char *end = strstr(scan->at, "#>");
    if (end)
        scan->at = end + 2;
    else
        ps_scan_fail(scan, "a comment is not closed");
}

void ps_scan_blanks(struct ps_scan *scan)
{
    for (;;) {
        scan->at += strspn(scan->at, " \t\f\v");
        if (strncasecmp(scan->at, "#requires", strlen("#requires")) == 0 &&
            memchr(scan->at, '\\', strcspn(scan->at, "\n")))
            ps_scan_fail(scan, "#requires loads a module from a file");
        else if (*scan->at == '#')
            scan->at += strcspn(scan->at, "\n");
        else if (ps_scan_take(scan, "<#"))
            pass_comment_block(scan);
        else if (!ps_scan_take(scan, "`\n"))
            return;
    }
}

void ps_scan_lines(struct ps_scan *scan)
{
    do
        ps_scan_blanks(scan);
    while (ps_scan_take(scan, "\n"));
}

bool ps_scan_sees(const struct ps_scan *scan, const char *characters)
{
    return *scan->at && strchr(characters, *scan->at);
}

bool ps_scan_take(struct ps_scan *scan, const char *text)
{
    const char *rest = *scan->at == *text ? text_after(scan->at, text) : NULL;
    if (rest)
        scan->at = rest;
    return rest != NULL;
}

void ps_scan_expect(struct ps_scan *scan, char character)
{
    ps_scan_lines(scan);
    if (*scan->at == character)
        scan->at++;
    else if (!scan->problem)
        ps_scan_fail(scan, arena_format(scan->arena, "a %c is missing", character));
}

bool ps_scan_keyword(struct ps_scan *scan, const char *keyword)
{
    size_t length = strlen(keyword);
    if (strncasecmp(scan->at, keyword, length) != 0 || !strchr(" \t\n;(){}", scan->at[length]))
        return false;
    scan->at += length;
    return true;
}

size_t ps_scan_name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_' || text[length] & 0x80)
        length++;
    return length;
}

size_t ps_scan_number_length(const char *text)
{
    static const char digits[] = "0123456789";
    const char *at = text + strspn(text, digits);
    if (at == text + 1 && *text == '0' && tolower((unsigned char)*at) == 'x')
        at += 1 + strspn(at + 1, "0123456789abcdefABCDEF");
    else if (*at == '.' && isdigit((unsigned char)at[1]))
        at += 1 + strspn(at + 1, digits);
    if (at == text)
        return 0;
    if (tolower((unsigned char)*at) == 'e' && isdigit((unsigned char)at[1]))
        at += 1 + strspn(at + 1, digits);
    if (*at && strchr("dDlL", *at))
        at++;
    if (*at && strchr("kKmMgGtTpP", *at) && tolower((unsigned char)at[1]) == 'b')
        at += 2;
    return ps_scan_name_length(at) ? 0 : (size_t)(at - text);
}

const char *ps_scan_type(struct ps_scan *scan)
{
    AUTO_BUFFER struct buffer name = {0};
    char quote = 0;
    for (size_t open = 1; *++scan->at;) {
        char character = *scan->at;
        if (quote ? character == quote : character == '\'' || character == '"')
            quote = quote ? 0 : character;
        open += !quote && character == '[';
        if (!quote && character == ']' && !--open) {
            scan->at++;
            const char *text = buffer_copy(scan->arena, &name);
            return text_starts_with(text, "system.") ? text + strlen("system.") : text;
        }
        if (character != ' ')
            buffer_add_char(&name, (char)tolower((unsigned char)character));
    }
    ps_scan_fail(scan, "a ] is missing");
    return "";
}

struct word *ps_scan_word(struct ps_scan *scan, struct part *parts)
{
    struct word *word = arena_alloc(scan->arena, sizeof *word);
    word->parts = parts;
    word->source = "";
    return word;
}

struct part *ps_scan_own(struct ps_scan *scan, enum ps_part operation, const char *text,
                         struct part *operands)
{
    struct part *part = tree_part(scan->arena, PART_OWN, text, false);
    part->operation = (int)operation;
    part->operand = ps_scan_word(scan, operands);
    return part;
}

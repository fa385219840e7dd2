/* PowerShell's strings, variables and bare words. */
#include "base/buffer.h"
#include "policy/checker/value.h"
#include "policy/checker/windows/ps_scan.h"

#include <stdlib.h>
#include <string.h>

struct pieces {
    struct ps_scan *scan;
    struct part *first;
    struct part **tail;
    struct buffer text;
};

static void flush(struct pieces *pieces)
{
    struct arena *arena = pieces->scan->arena;
    if (pieces->text.length)
        TREE_APPEND(pieces->tail,
                    tree_part(arena, PART_TEXT, buffer_copy(arena, &pieces->text), false));
    buffer_truncate(&pieces->text, 0);
}

static void add_part(struct pieces *pieces, struct part *part)
{
    flush(pieces);
    TREE_APPEND(pieces->tail, part);
}

static struct part *finish(struct pieces *pieces, bool quoted)
{
    flush(pieces);
    buffer_free(&pieces->text);
    struct part *only = pieces->first && !pieces->first->next ? pieces->first : NULL;
    if (!only || (quoted && only->kind != PART_TEXT))
        only = ps_scan_own(pieces->scan, PS_STRING, NULL, pieces->first);
    only->quoted |= quoted;
    return only;
}

static size_t variable_length(const char *text)
{
    if (*text && strchr("$?^", *text))
        return 1;
    size_t length = ps_scan_name_length(text);
    size_t more = length && text[length] == ':' ? ps_scan_name_length(text + length + 1) : 0;
    return more ? length + 1 + more : length;
}

struct part *ps_string_dollar(struct ps_scan *scan)
{
    if (ps_scan_take(scan, "$(")) {
        struct part *part = tree_part(scan->arena, PART_COMMAND, NULL, false);
        part->body = ps_parse_statements(scan, ')');
        return part;
    }
    bool braced = scan->at[1] == '{';
    const char *name = scan->at + 1 + braced;
    size_t length = braced ? strcspn(name, "}") : variable_length(name);
    if (!length && !braced)
        return NULL;
    scan->at = name + length;
    if (braced)
        ps_scan_expect(scan, '}');
    return tree_part(scan->arena, PART_VARIABLE, arena_copy_bytes(scan->arena, name, length),
                     false);
}

/* After the backtick. */
static void add_escape(struct pieces *pieces)
{
    struct ps_scan *scan = pieces->scan;
    if (ps_scan_take(scan, "u{")) {
        long point = strtol(scan->at, NULL, 16);
        buffer_add_char(&pieces->text, point >= ' ' && point < 0x7f ? (char)point : *MARK_UNKNOWN);
        scan->at += strspn(scan->at, "0123456789abcdefABCDEF");
        ps_scan_expect(scan, '}');
    } else if (*scan->at) {
        char letter = *scan->at++;
        buffer_add_char(&pieces->text, letter == 'n' || letter == 'r' ? '\n'
                                       : letter == 't'                ? '\t'
                                                                      : letter);
    }
}

/* One character, or the expansion that starts there. */
static void add_expanding(struct pieces *pieces)
{
    struct ps_scan *scan = pieces->scan;
    struct part *part = *scan->at == '$' ? ps_string_dollar(scan) : NULL;
    if (part)
        add_part(pieces, part);
    else if (ps_scan_take(scan, "`"))
        add_escape(pieces);
    else
        buffer_add_char(&pieces->text, *scan->at++);
}

static void add_body(struct pieces *pieces, char quote, const char *end)
{
    struct ps_scan *scan = pieces->scan;
    bool here = end[1] != '\0';
    for (;;) {
        if (!*scan->at) {
            ps_scan_fail(scan, here ? "a here-string is not closed" : "a quote is not closed");
            return;
        }
        if (ps_scan_take(scan, end)) {
            if (here || !ps_scan_take(scan, end))
                return;
            buffer_add_char(&pieces->text, quote);
        } else if (quote == '"' && !(here && scan->at[0] == '`' && scan->at[1] == '\n')) {
            add_expanding(pieces);
        } else {
            buffer_add_char(&pieces->text, *scan->at++);
        }
    }
}

bool ps_string_sees_quote(const struct ps_scan *scan)
{
    char quote = scan->at[*scan->at == '@'];
    return quote == '\'' || quote == '"';
}

struct part *ps_string_quoted(struct ps_scan *scan)
{
    struct pieces pieces = {.scan = scan, .tail = &pieces.first};
    bool here = ps_scan_take(scan, "@");
    char quote = *scan->at++;
    const char *end = !here ? (quote == '"' ? "\"" : "'") : quote == '"' ? "\n\"@" : "\n'@";
    if (here)
        scan->at += strspn(scan->at, " \t");
    if (here && ps_scan_take(scan, end))
        return finish(&pieces, true);
    if (here && !ps_scan_take(scan, "\n"))
        ps_scan_fail(scan, "text follows the opening of a here-string");
    add_body(&pieces, quote, end);
    return finish(&pieces, true);
}

struct part *ps_string_bare(struct ps_scan *scan, struct part *first)
{
    struct pieces pieces = {.scan = scan, .tail = &pieces.first};
    if (first)
        add_part(&pieces, first);
    while (*scan->at && !ps_scan_sees(scan, " \t\f\v\n;|&(){},>") &&
           !text_starts_with(scan->at, "`\n")) {
        if (ps_scan_sees(scan, "'\"")) {
            add_part(&pieces, ps_string_quoted(scan));
        } else if (ps_scan_take(scan, "`")) {
            if (*scan->at)
                add_part(&pieces, tree_part(scan->arena, PART_TEXT,
                                            arena_copy_bytes(scan->arena, scan->at++, 1), true));
        } else {
            add_expanding(&pieces);
        }
    }
    if (!pieces.first && !pieces.text.length)
        ps_scan_fail(scan, "a word is missing");
    return finish(&pieces, false);
}

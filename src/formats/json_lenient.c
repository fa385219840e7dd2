#include "formats/json_lenient.h"

#include "base/unicode.h"

#include <string.h>

static unsigned line_at(const char *text, const char *place)
{
    unsigned line = 1;
    for (; text < place; text++)
        line += *text == '\n';
    return line;
}

static char *skip_string(char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return at + (*at == '"');
}

/* Keeps the line breaks, for the line numbers. */
static char *blank(char *at, const char *end)
{
    for (; at < end; at++)
        if (*at != '\n')
            *at = ' ';
    return at;
}

static bool make_strict(char *text, struct error *error)
{
    char *comma = NULL; /* the last token, if it is a comma after a value */
    bool after_value = false;
    for (char *at = text; *at;) {
        if (text_starts_with(at, "\xef\xbb\xbf")) {
            at = blank(at, at + 3);
        } else if (text_starts_with(at, "\xc2\xa0")) { /* no-break space, pasted from a page */
            at = blank(at, at + 2);
        } else if (text_starts_with(at, "//")) {
            at = blank(at, at + strcspn(at, "\r\n"));
        } else if (text_starts_with(at, "/*")) {
            char *end = at + 2;
            while (*end && !text_starts_with(end, "*/"))
                end++;
            if (!*end)
                return error_set(error, "line %u: a comment is not closed", line_at(text, at));
            at = blank(at, end + 2);
        } else if (strchr(" \t\r\n", *at)) {
            at++;
        } else {
            if (comma && strchr("]}", *at))
                *comma = ' ';
            comma = *at == ',' && after_value ? at : NULL;
            after_value = !strchr("[{,:", *at);
            at = *at == '"' ? skip_string(at) : at + 1;
        }
    }
    return true;
}

bool json_lenient_parse(struct arena *arena, const char *bytes, size_t length,
                        struct json_document *document, struct error *error)
{
    *document = (struct json_document){.text = bytes, .length = length, .strict = bytes};
    /* Most files are strict, and the pass would double the time for a large one. */
    if ((document->root = json_parse(arena, bytes, length, error)))
        return true;
    if (unicode_is_utf16(bytes, length)) {
        AUTO_BUFFER struct buffer decoded = {0};
        bool whole = unicode_from_utf16(bytes, length, &decoded);
        bytes = buffer_copy(arena, &decoded);
        length = decoded.length;
        if (!whole)
            return error_set(error, "line %u: broken UTF-16", line_at(bytes, bytes + length));
        *document = (struct json_document){.text = bytes, .length = length, .is_utf16 = true};
    }
    char *strict = arena_copy_bytes(arena, bytes, length);
    if (strlen(strict) != length)
        return error_set(error, "line %u: a NUL byte; save the file as UTF-8",
                         line_at(strict, strict + strlen(strict)));
    if (!make_strict(strict, error))
        return false;
    document->strict = strict;
    bool is_empty = strspn(strict, " \t\r\n") == length;
    document->root =
        is_empty ? json_new(arena, JSON_OBJECT) : json_parse(arena, strict, length, error);
    return document->root != NULL;
}

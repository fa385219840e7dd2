#include "util/json_lenient.h"

#include <string.h>

static void add_utf8(struct buffer *out, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int followers = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buffer_add_char(out, (char)(leads[followers] | point >> (6 * followers)));
    while (followers--)
        buffer_add_char(out, (char)(0x80 | (point >> (6 * followers) & 0x3f)));
}

static uint32_t unit_at(const unsigned char *bytes, bool big_endian)
{
    return (uint32_t)bytes[!big_endian] << 8 | bytes[big_endian];
}

static bool decode_utf16(const unsigned char *bytes, size_t length, struct buffer *out)
{
    bool big_endian = bytes[0] == 0xfe || bytes[0] == 0;
    for (size_t at = 0; at + 1 < length; at += 2) {
        uint32_t point = unit_at(bytes + at, big_endian);
        if (point >> 11 == 0xd800 >> 11) {
            at += 2;
            uint32_t low = at + 1 < length ? unit_at(bytes + at, big_endian) : 0;
            if (point >= 0xdc00 || low >> 10 != 0xdc00 >> 10)
                return false;
            point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
        }
        add_utf8(out, point);
    }
    return length % 2 == 0;
}

/* With no mark it shows all the same, since JSON starts with an ASCII character. */
static bool is_utf16(const char *bytes, size_t length)
{
    return length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0 ||
                           !bytes[0] != !bytes[1]);
}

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
    *document = (struct json_document){.text = bytes, .length = length};
    if (is_utf16(bytes, length)) {
        AUTO_BUFFER struct buffer decoded = {0};
        bool whole = decode_utf16((const unsigned char *)bytes, length, &decoded);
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

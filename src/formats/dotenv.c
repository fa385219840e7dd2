#include "formats/dotenv.h"

#include "base/unicode.h"

#include <string.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { MAX_ENTRY = 128 * 1024 }; /* the kernel's limit on one variable */

struct dotenv_reader {
    struct arena *arena;
    struct dotenv *file;
    struct error *error;
    const char *text;
    const char *at;
    size_t total;     /* of the values so far */
    bool has_unknown; /* the value at hand */
};

static bool fail(const struct dotenv_reader *reader, const char *place, const char *cause)
{
    unsigned line = 1;
    for (const char *each = reader->text; each < place; each++)
        line += *each == '\n';
    return error_set(reader->error, "line %u: %s", line, cause);
}

/* Turns CRLF and CR into LF, in place. */
static char *unify_line_ends(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++)
        if (*in != '\r' || in[1] != '\n')
            *out++ = *in;
    *out = '\0';
    return text_exchange(text, '\r', '\n');
}

/* ${NAME} or ${NAME:-DEFAULT}, by the lines above. False for anything else. */
static bool add_reference(struct dotenv_reader *reader, const char *end, struct buffer *value)
{
    const char *name = text_after(reader->at, "${");
    size_t length = name ? text_name_length(name, "_") : 0;
    if (!length)
        return false;
    const char *fallback = text_after(name + length, ":-");
    const char *brace = fallback ? fallback + strcspn(fallback, "{}\n") : name + length;
    if (brace >= end || *brace != '}')
        return false;
    const char *known = map_get_part(&reader->file->values, name, length);
    if (fallback && !(known && *known)) {
        buffer_add(value, fallback, (size_t)(brace - fallback));
    } else if (known) {
        buffer_add_text(value, known);
    } else {
        reader->has_unknown = true;
        return false;
    }
    reader->at = brace + 1;
    return true;
}

static bool add_escape(struct dotenv_reader *reader, struct buffer *value)
{
    static const char letters[] = "nrt\"\\$";
    const char *letter = *reader->at == '\\' ? strchr(letters, reader->at[1]) : NULL;
    if (!letter)
        return false;
    buffer_add_char(value, "\n\r\t\"\\$"[letter - letters]);
    reader->at += 2;
    return true;
}

/* `quote` is the character around the value, or 0. */
static void add_up_to(struct dotenv_reader *reader, const char *end, char quote,
                      struct buffer *value)
{
    bool expands = quote == '"' || !quote;
    while (reader->at < end && value->length < MAX_ENTRY)
        if (!(quote == '"' && add_escape(reader, value)) &&
            !(expands && add_reference(reader, end, value)))
            buffer_add_char(value, *reader->at++);
    reader->at = end;
}

static bool read_quoted(struct dotenv_reader *reader, struct buffer *value)
{
    const char *start = reader->at++;
    const char *end = reader->at;
    for (; *end && *end != *start; end++)
        end += *start == '"' && *end == '\\' && end[1];
    if (!*end)
        return fail(reader, start, "the value's quote is not closed");
    add_up_to(reader, end, *start, value);
    reader->at = end + 1 + strspn(end + 1, BLANKS);
    return strchr("#\n", *reader->at) ||
           fail(reader, start, "text follows the value's closing quote, or that quote is missing");
}

/* A # starts a comment only after a blank, since passwords and colours have them. */
static void read_bare(struct dotenv_reader *reader, struct buffer *value)
{
    const char *end = reader->at;
    while (*end && *end != '\n' && !(*end == '#' && strchr(BLANKS, end[-1])))
        end++;
    while (end > reader->at && strchr(BLANKS, end[-1]))
        end--;
    add_up_to(reader, end, 0, value);
}

static bool read_assignment(struct dotenv_reader *reader)
{
    struct dotenv *file = reader->file;
    const char *start = reader->at;
    const char *exported = text_after(start, "export");
    if (exported && strspn(exported, BLANKS) && exported[strspn(exported, BLANKS)] != '=')
        start = exported + strspn(exported, BLANKS);
    size_t length = text_name_length(start, "_.-");
    const char *equals = start + length + strspn(start + length, BLANKS);
    if (!length || *equals != '=')
        return fail(reader, start, "expected NAME=VALUE");
    AUTO_BUFFER struct buffer value = {0};
    reader->has_unknown = false;
    reader->at = equals + 1 + strspn(equals + 1, BLANKS);
    if (!*reader->at || !strchr("\"'`", *reader->at))
        read_bare(reader, &value);
    else if (!read_quoted(reader, &value))
        return false;
    reader->total += value.length;
    if (length + value.length + 1 >= MAX_ENTRY || reader->total > DOTENV_MAX_BYTES)
        return fail(reader, start, "a variable may take 128 KiB, and all of them 1 MiB");
    const char *name = arena_copy_bytes(reader->arena, start, length);
    if (!map_get(&file->values, name))
        strings_add(reader->arena, &file->names, name);
    map_put(reader->arena, &file->values, name, buffer_copy(reader->arena, &value));
    map_put(reader->arena, &file->unknown, name, reader->has_unknown ? file : NULL);
    return true;
}

bool dotenv_parse(struct arena *arena, const char *bytes, size_t length, struct dotenv *file,
                  struct error *error)
{
    *file = (struct dotenv){0};
    AUTO_BUFFER struct buffer decoded = {0};
    bool is_whole = true;
    if (unicode_is_utf16(bytes, length))
        is_whole = unicode_from_utf16(bytes, length, &decoded);
    else
        buffer_add(&decoded, bytes, length);
    is_whole &= strlen(buffer_text(&decoded)) == decoded.length;
    const char *text = unify_line_ends(buffer_copy(arena, &decoded));
    struct dotenv_reader reader = {arena, file, error, .text = text, .at = text};
    if (!is_whole)
        return fail(&reader, text + strlen(text), "this is not text; save the file as UTF-8");
    while (*(reader.at += strspn(reader.at, BLANKS "\n"))) {
        if (text_starts_with(reader.at, BYTE_ORDER_MARK))
            reader.at += strlen(BYTE_ORDER_MARK);
        else if (*reader.at == '#')
            reader.at += strcspn(reader.at, "\n");
        else if (!read_assignment(&reader))
            return false;
    }
    return true;
}

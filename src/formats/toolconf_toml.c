/* TOML. An array is one value, and an inline table a group. */
#include "base/buffer.h"
#include "formats/toolconf.h"

#include <string.h>

static void skip_blanks(struct toolconf_reader *reader)
{
    reader->next += strspn(reader->next, " \t");
}

static void skip_empty_lines(struct toolconf_reader *reader)
{
    for (skip_blanks(reader); *reader->next == '#' || *reader->next == '\n'; skip_blanks(reader))
        toolconf_take_line(reader);
}

/* 0 if it is not closed. */
static size_t string_length(const char *text)
{
    if (text[1] != *text || text[2] != *text) {
        size_t length = toolconf_string_length(text);
        return memchr(text, '\n', length) ? 0 : length;
    }
    for (size_t i = 3; text[i]; i++) {
        if (strncmp(text + i, text, 3) == 0)
            return i + strspn(text + i, *text == '"' ? "\"" : "'");
        i += *text == '"' && text[i] == '\\' && text[i + 1];
    }
    return 0;
}

/* All up to one of the `ends` outside strings and brackets, without comments; NULL on a mistake. */
static const char *take_until(struct toolconf_reader *reader, const char *ends)
{
    AUTO_BUFFER struct buffer text = {0};
    unsigned line = reader->line;
    size_t depth = 0;
    for (char byte; (byte = *reader->next) && (depth || !strchr(ends, byte));) {
        size_t length = byte == '"' || byte == '\'' ? string_length(reader->next)
                        : byte == '#'               ? strcspn(reader->next, "\n")
                                                    : 1 + strcspn(reader->next + 1, "\"'#[]{},=\n");
        if (!length) {
            toolconf_fail(reader, reader->line, "a quote is not closed");
            return NULL;
        }
        depth += byte == '[' || byte == '{';
        depth -= depth && (byte == ']' || byte == '}');
        const char *part = toolconf_take(reader, length);
        buffer_add_text(&text, byte == '#' ? "" : part);
    }
    if (depth)
        toolconf_fail(reader, line, "a bracket is not closed");
    return depth ? NULL : text_trim(reader->arena, buffer_text(&text));
}

static bool is_value(const char *text)
{
    return (*text && strchr("\"'[+-0123456789", *text)) || text_equal(text, "true") ||
           text_equal(text, "false") || text_equal(text, "inf") || text_equal(text, "nan");
}

static bool read_pair(struct toolconf_reader *reader, struct toolconf *group, unsigned depth);

static bool read_inline_table(struct toolconf_reader *reader, struct toolconf *table,
                              unsigned depth)
{
    table->between = ", ";
    table->close = depth ? " }" : " }\n";
    if (depth == TOOLCONF_MAX_DEPTH)
        return toolconf_fail(reader, reader->line, "tables are nested too deeply");
    reader->next++;
    for (skip_empty_lines(reader); *reader->next != '}'; skip_empty_lines(reader)) {
        if (!*reader->next)
            return toolconf_fail(reader, table->line, "a bracket is not closed");
        if (*reader->next == ',')
            reader->next++;
        else if (!read_pair(reader, table, depth + 1))
            return false;
    }
    reader->next++;
    return true;
}

static bool read_pair(struct toolconf_reader *reader, struct toolconf *group, unsigned depth)
{
    struct arena *arena = reader->arena;
    unsigned line = reader->line;
    const char *key = take_until(reader, "=#\n");
    if (!key)
        return false;
    if (!*key || *reader->next != '=')
        return toolconf_fail(reader, line, "expected NAME = VALUE");
    reader->next++;
    skip_blanks(reader);
    if (*reader->next == '{')
        return read_inline_table(
            reader,
            toolconf_add(reader, group, line, key, NULL, arena_format(arena, "%s = { ", key)),
            depth);
    const char *value = take_until(reader, depth ? ",}#\n" : "#\n");
    if (!value)
        return false;
    if (!is_value(value))
        return toolconf_fail(reader, line, "expected a value; text needs quotes");
    toolconf_add(reader, group, line, key, value,
                 arena_format(arena, "%s = %s%s", key, value, depth ? "" : "\n"));
    return true;
}

static struct toolconf *read_header(struct toolconf_reader *reader, struct toolconf *root)
{
    unsigned line = reader->line;
    const char *header = take_until(reader, "#\n");
    if (!header)
        return NULL;
    size_t brackets = strspn(header, "[");
    if (!text_ends_with(header, "]") || strchr(header, '\n') || strlen(header) <= 2 * brackets) {
        toolconf_fail(reader, line, "expected [NAME]");
        return NULL;
    }
    return toolconf_add(
        reader, root, line,
        arena_copy_bytes(reader->arena, header + brackets, strlen(header) - 2 * brackets), NULL,
        arena_format(reader->arena, "%s\n", header));
}

bool toolconf_read_toml(struct toolconf_reader *reader, struct toolconf *root)
{
    struct toolconf *table = root;
    for (skip_empty_lines(reader); table && *reader->next; skip_empty_lines(reader)) {
        if (*reader->next == '[')
            table = read_header(reader, root);
        else if (!read_pair(reader, table, 0))
            return false;
    }
    return table != NULL;
}

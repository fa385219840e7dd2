/* YAML, as settings are written in it. A map in block style is a group; an item of a list, or
 * anything in flow style, is one value. */
#include "formats/toolconf.h"

#include <string.h>

static size_t indent_of(const char *line)
{
    return strspn(line, " ");
}

static bool is_item(const char *line)
{
    line += indent_of(line);
    return *line == '-' && strchr(" \n", line[1]);
}

static void skip_empty_lines(struct toolconf_reader *reader)
{
    while (*reader->next && (strchr("#\n", reader->next[strspn(reader->next, " \t")]) ||
                             text_starts_with(reader->next, "---")))
        toolconf_take_line(reader);
}

static char *take_without_comment(struct toolconf_reader *reader)
{
    char *line = toolconf_take_line(reader);
    for (char *next = line; *next; next++) {
        bool starts_word = next == line || strchr(" \t[{,", next[-1]);
        if (*next == '#' && starts_word) {
            *next = '\0';
            break;
        }
        size_t string = starts_word && strchr("\"'", *next) ? toolconf_string_length(next) : 1;
        if (!string)
            break;
        next += string - 1;
    }
    skip_empty_lines(reader);
    return line;
}

/* Up to its colon; 0 if there is none. */
static size_t key_length(const char *text)
{
    const char *colon = text + (strchr("\"'", *text) ? toolconf_string_length(text) : 0);
    while ((colon = strchr(colon, ':')) && !strchr(" \t", colon[1]))
        colon++;
    return colon ? (size_t)(colon - text) : 0;
}

/* `first`, and the lines that go on with its value. */
static const char *take_value(struct toolconf_reader *reader, const char *first)
{
    struct strings lines = {0};
    strings_add(reader->arena, &lines, first);
    while (*reader->next && (indent_of(reader->next) > indent_of(first) ||
                             strchr("]}", reader->next[indent_of(reader->next)])))
        strings_add(reader->arena, &lines, take_without_comment(reader));
    strings_add(reader->arena, &lines, "");
    return strings_join(reader->arena, &lines, "\n");
}

/* Whether a map or a list comes next, and no other value. */
static bool starts_block(struct toolconf_reader *reader)
{
    const char *start = reader->next + indent_of(reader->next);
    const char *line = arena_copy_bytes(reader->arena, start, strcspn(start, "\n"));
    return !strchr("[{", *line) && (is_item(start) || key_length(line));
}

/* &NAME, or *NAME, which stands for the same value. */
static bool has_anchor(const char *text)
{
    for (const char *mark = text; (mark = strpbrk(mark + 1, "&*"));)
        if (strchr(" \t\n[{,", mark[-1]))
            return true;
    return false;
}

static bool read_block(struct toolconf_reader *reader, struct toolconf *group, size_t above,
                       unsigned depth);

static bool read_entry(struct toolconf_reader *reader, struct toolconf *group, unsigned depth)
{
    unsigned line = reader->line;
    const char *text = take_without_comment(reader);
    size_t indent = indent_of(text);
    size_t length = is_item(text) ? 0 : key_length(text + indent);
    if (text[indent] == '\t')
        return toolconf_fail(reader, line, "YAML is indented with spaces, and this is a tab");
    if (!length && !is_item(text))
        return toolconf_fail(reader, line, "expected NAME: VALUE");
    const char *key = arena_copy_bytes(reader->arena, text + indent, length);
    size_t value_at = indent + length + 1;
    value_at += strspn(text + value_at, " \t");
    if (length && !text[value_at] && starts_block(reader))
        return read_block(
            reader,
            toolconf_add(reader, group, line, key, NULL, arena_format(reader->arena, "%s\n", text)),
            indent, depth + 1);
    text = take_value(reader, text);
    if (strchr("\"'", text[value_at]) && !toolconf_string_length(text + value_at))
        return toolconf_fail(reader, line, "a quote is not closed");
    struct toolconf *node = toolconf_add(reader, group, line, key, text + value_at, text);
    node->is_shared = has_anchor(text);
    return true;
}

/* A list may be indented no further than its key, which is at `above`. */
static bool read_block(struct toolconf_reader *reader, struct toolconf *group, size_t above,
                       unsigned depth)
{
    if (depth > TOOLCONF_MAX_DEPTH)
        return toolconf_fail(reader, reader->line, "maps are nested too deeply");
    while (*reader->next && (!depth || indent_of(reader->next) > above ||
                             (indent_of(reader->next) == above && is_item(reader->next))))
        if (!read_entry(reader, group, depth))
            return false;
    return true;
}

bool toolconf_read_yaml(struct toolconf_reader *reader, struct toolconf *root)
{
    skip_empty_lines(reader);
    return read_block(reader, root, 0, 0);
}

/* The formats that have a setting on each line. */
#include "formats/toolconf.h"

#include <string.h>

static const char blanks[] = " \t";

static bool is_ignored(const char *line, const char *comment_marks)
{
    line += strspn(line, blanks);
    return !*line || *line == '\n' || strchr(comment_marks, *line);
}

static bool is_quote(char byte)
{
    return byte == '"' || byte == '\'';
}

static struct toolconf *add_setting(struct toolconf_reader *reader, struct toolconf *group,
                                    unsigned line, const char *text, size_t key_length)
{
    const char *value = text + key_length;
    value += strspn(value, blanks);
    value += *value == '=' || *value == ':';
    return toolconf_add(reader, group, line, arena_copy_bytes(reader->arena, text, key_length),
                        value, arena_format(reader->arena, "%s\n", text));
}

/* NULL if the header is not closed. */
static struct toolconf *add_section(struct toolconf_reader *reader, struct toolconf *root,
                                    unsigned line, const char *text)
{
    int length = (int)strcspn(text + 1, "]");
    if (!text[1 + length]) {
        toolconf_fail(reader, line, "a section's ] is missing");
        return NULL;
    }
    return toolconf_add(reader, root, line, arena_format(reader->arena, "%.*s", length, text + 1),
                        NULL, arena_format(reader->arena, "[%.*s]\n", length, text + 1));
}

/* As npm reads a key or a value: a string in quotes, or all up to a comment. False if a quote is
 * left open. */
static bool skip_ini_part(const char *text, const char *ends, size_t *length)
{
    *length += strspn(text + *length, blanks);
    if (is_quote(text[*length])) {
        size_t string = toolconf_string_length(text + *length);
        if (!string)
            return false;
        *length += string;
    }
    for (; text[*length] && !strchr(ends, text[*length]); ++*length)
        *length += text[*length] == '\\' && text[*length + 1];
    return true;
}

static bool add_ini_setting(struct toolconf_reader *reader, struct toolconf *section, unsigned line,
                            char *text)
{
    size_t key_length = 0;
    bool is_closed = skip_ini_part(text, "=;#", &key_length);
    size_t length = key_length + 1;
    bool has_value = text[key_length] == '=';
    if (!is_closed || (has_value && !skip_ini_part(text, ";#", &length)))
        return toolconf_fail(reader, line, "a quote is not closed");
    text[has_value ? length : key_length] = '\0';
    text = text_trim(reader->arena, text);
    /* A name alone turns a switch on. Anything else there may be a part of a secret. */
    if (!key_length || (!has_value && text[strspn(text, "abcdefghijklmnopqrstuvwxyz-")]))
        return toolconf_fail(reader, line, "expected NAME=VALUE");
    add_setting(reader, section, line, text, has_value ? key_length : strlen(text));
    return true;
}

bool toolconf_read_ini(struct toolconf_reader *reader, struct toolconf *root)
{
    struct toolconf *section = root;
    while (section && *reader->next) {
        unsigned line = reader->line;
        char *text = text_trim(reader->arena, toolconf_take_line(reader));
        if (*text == '[')
            section = add_section(reader, root, line, text);
        else if (!is_ignored(text, ";#") && !add_ini_setting(reader, section, line, text))
            return false;
    }
    return section != NULL;
}

/* A # that follows a blank, outside quotes. In nanorc, "#fff" is a colour. */
static char *cut_comment(char *text)
{
    for (char *next = text; *next; next++) {
        size_t string = *next == '"' ? toolconf_string_length(next) : 0;
        char *mark = next + string + strspn(next + string, blanks);
        if (*mark == '#' && (string || (mark > next && strchr(blanks, mark[1])))) {
            next[string] = '\0';
            break;
        }
        if (*next == '"' && !string)
            break;
        next = mark > next ? mark - 1 : next;
    }
    return text;
}

/* A value goes on in the lines that are indented further. */
static const char *take_indented(struct toolconf_reader *reader, const char *first)
{
    struct strings lines = {0};
    size_t indent = strspn(first, blanks);
    strings_add(reader->arena, &lines, first + indent);
    while (*reader->next &&
           (is_ignored(reader->next, ";#") || strspn(reader->next, blanks) > indent)) {
        char *line = toolconf_take_line(reader);
        if (!is_ignored(line, ";#"))
            strings_add(reader->arena, &lines, cut_comment(line));
    }
    return strings_join(reader->arena, &lines, "\n");
}

bool toolconf_read_python_ini(struct toolconf_reader *reader, struct toolconf *root)
{
    struct toolconf *section = root;
    while (section && *reader->next) {
        unsigned line = reader->line;
        const char *text = cut_comment(toolconf_take_line(reader));
        const char *start = text + strspn(text, blanks);
        size_t key_length = strcspn(start, "=:");
        if (is_ignored(text, ";#"))
            continue;
        if (*start == '[')
            section = add_section(reader, root, line, start);
        else if (section == root)
            return toolconf_fail(reader, line, "expected a [section] first");
        else if (!key_length || !start[key_length])
            return toolconf_fail(reader, line, "expected NAME = VALUE");
        else
            add_setting(reader, section, line, take_indented(reader, text), key_length);
    }
    return section != NULL;
}

/* Up to one of the `ends` that no backslash quotes. */
static size_t unescaped_length(const char *text, const char *ends)
{
    size_t length = 0;
    for (; text[length] && !strchr(ends, text[length]); length++)
        length += text[length] == '\\' && text[length + 1];
    return length;
}

bool toolconf_read_properties(struct toolconf_reader *reader, struct toolconf *root)
{
    while (*reader->next) {
        unsigned line = reader->line;
        toolconf_take(reader, strspn(reader->next, blanks));
        if (!is_ignored(reader->next, "#!")) {
            const char *text = toolconf_take(reader, unescaped_length(reader->next, "\n"));
            size_t key_length = unescaped_length(text, "=: \t");
            if (!key_length || !text[key_length])
                return toolconf_fail(reader, line, "expected NAME=VALUE");
            add_setting(reader, root, line, text, key_length);
        }
        toolconf_take_line(reader);
    }
    return true;
}

bool toolconf_read_words(struct toolconf_reader *reader, struct toolconf *root)
{
    while (*reader->next) {
        unsigned line = reader->line;
        const char *text = text_trim(reader->arena, cut_comment(toolconf_take_line(reader)));
        if (is_ignored(text, "#"))
            continue;
        size_t key_length = *text == '"' ? toolconf_string_length(text) : strcspn(text, ",= \t");
        if (!key_length)
            return toolconf_fail(reader, line,
                                 *text == '"' ? "a quote is not closed" : "expected a name");
        /* Yarn takes a list of keys. */
        struct toolconf *node = add_setting(reader, root, line, text, key_length);
        node->is_shared = *node->value == ',';
    }
    return true;
}

/* A value may follow a short option at once, as in -uNAME. */
bool toolconf_read_curl(struct toolconf_reader *reader, struct toolconf *root)
{
    while (*reader->next) {
        unsigned line = reader->line;
        const char *text = text_trim(reader->arena, cut_comment(toolconf_take_line(reader)));
        bool is_short = text[0] == '-' && text[1] && text[1] != '-';
        if (!is_ignored(text, "#"))
            add_setting(reader, root, line, text, is_short ? 2 : strcspn(text, "=: \t"));
    }
    return true;
}

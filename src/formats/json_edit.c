#include "formats/json_edit.h"

#include <string.h>

#define SPACE " \t\r\n"

static size_t closing_bracket(const char *strict, const struct json *container)
{
    size_t at = container->offset;
    for (unsigned depth = 0; depth || !strchr("]}", strict[at]); at++) {
        if (strict[at] == '"')
            for (at++; strict[at] != '"'; at++)
                at += strict[at] == '\\';
        depth += strict[at] == '[' || strict[at] == '{';
        depth -= strict[at] == ']' || strict[at] == '}';
    }
    return at;
}

static size_t before_space(const char *text, size_t at)
{
    while (at && strchr(SPACE, text[at - 1]))
        at--;
    return at;
}

/* A line break, and the indentation of the line that holds `at`. */
static const char *line_lead(struct arena *arena, const char *text, size_t at)
{
    while (at && text[at - 1] != '\n')
        at--;
    return arena_format(arena, "%s%.*s", strstr(text, "\r\n") ? "\r\n" : "\n",
                        (int)strspn(text + at, " \t"), text + at);
}

static void add_member(struct arena *arena, struct buffer *out, const char *lead, const char *key,
                       const struct json *value)
{
    AUTO_BUFFER struct buffer written = {0};
    if (key)
        buffer_format(&written, "\"%s\": ", key);
    json_write(value, JSON_INDENTED, &written);
    struct strings lines = text_split(arena, buffer_text(&written), "\n");
    EACH (line, &lines)
        buffer_format(out, "%s  %s", lead, *line);
}

const char *json_edit_append(struct arena *arena, const struct json_document *document,
                             const struct json *parent, const char *key, const struct json *value)
{
    const char *text = document->text;
    AUTO_BUFFER struct buffer out = {0};
    if (!parent->offset) {
        buffer_format(&out, "%s%s{", text, *text && !text_ends_with(text, "\n") ? "\n" : "");
        add_member(arena, &out, "\n", key, value);
        buffer_add_text(&out, "\n}\n");
        return buffer_copy(arena, &out);
    }
    size_t bracket = closing_bracket(document->strict, parent);
    size_t last = before_space(document->strict, bracket);
    size_t place = last;
    if (text_starts_with(text + last + strspn(text + last, " \t"), "//"))
        place += strcspn(text + last, "\r\n"); /* the comment stays with its value */
    const char *lead = line_lead(arena, text, parent->offset);
    buffer_format(&out, "%.*s%s%.*s", (int)last, text, parent->first ? "," : "",
                  (int)(place - last), text + last);
    add_member(arena, &out, lead, key, value);
    buffer_format(&out, "%s%s", parent->first || place < bracket ? "" : lead, text + place);
    return buffer_copy(arena, &out);
}

/* The comma or bracket after a value. A trailing comma is blank in the strict text. */
static size_t next_mark(const char *text, size_t at)
{
    while (!strchr(",]}", text[at])) {
        if (text_starts_with(text + at, "//"))
            at += strcspn(text + at, "\r\n");
        else if (text_starts_with(text + at, "/*"))
            at = (size_t)(strstr(text + at + 2, "*/") - text) + 2;
        else
            at++;
    }
    return at;
}

static void cut(char *text, size_t start, size_t end)
{
    memmove(text + start, text + end, strlen(text + end) + 1);
}

const char *json_edit_remove(struct arena *arena, const struct json_document *document,
                             const struct json *member)
{
    const char *strict = document->strict;
    char *text = arena_copy(arena, document->text);
    size_t start = member->offset - 1;
    for (unsigned quotes = member->key ? 2 : 0; quotes; quotes -= strict[start] == '"')
        start--;
    size_t end = closing_bracket(strict, member) + 1;
    size_t previous = before_space(strict, start) - 1;
    size_t next = next_mark(text, end);
    bool has_own_comma = text[next] == ',' && (member->next || strict[previous] != ',');
    if (has_own_comma)
        cut(text, next, next + 1);
    /* The line break before it may be what ends a comment. */
    if (strchr("\r\n", text[end]) || before_space(text, start) == previous + 1)
        start = before_space(text, start);
    cut(text, start, end);
    if (!has_own_comma && strict[previous] == ',')
        cut(text, previous, previous + 1);
    return text;
}

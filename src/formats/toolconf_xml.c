/* XML, as Maven's settings are written in it: an element holds either text or other elements. */
#include "base/buffer.h"
#include "formats/toolconf.h"

#include <string.h>

/* Consumes all from `open` to `close`, if that comes next; NULL if not, or if it never closes. */
static const char *take_span(struct toolconf_reader *reader, const char *open, const char *close)
{
    const char *rest = text_after(reader->next, open);
    const char *end = rest ? strstr(rest, close) : NULL;
    return end ? toolconf_take(reader, (size_t)(end - reader->next) + strlen(close)) : NULL;
}

/* The text up to the next tag, without comments. */
static const char *take_text(struct toolconf_reader *reader)
{
    AUTO_BUFFER struct buffer text = {0};
    for (;;) {
        buffer_add_text(&text, toolconf_take(reader, strcspn(reader->next, "<")));
        const char *data = take_span(reader, "<![CDATA[", "]]>");
        if (data)
            buffer_add_text(&text, data);
        else if (!take_span(reader, "<!--", "-->"))
            return text_trim(reader->arena, buffer_text(&text));
    }
}

static bool read_element(struct toolconf_reader *reader, struct toolconf *group, unsigned depth)
{
    struct arena *arena = reader->arena;
    unsigned line = reader->line;
    size_t length = *reader->next ? text_name_length(reader->next + 1, "_-.:") : 0;
    const char *tag = length ? take_span(reader, "<", ">") : NULL;
    if (!tag)
        return toolconf_fail(reader, line, "expected an element");
    if (depth == TOOLCONF_MAX_DEPTH)
        return toolconf_fail(reader, line, "elements are nested too deeply");
    const char *name = arena_copy_bytes(arena, tag + 1, length);
    const char *text = text_ends_with(tag, "/>") ? NULL : take_text(reader);
    struct toolconf *node =
        toolconf_add(reader, group, line, name, NULL, arena_format(arena, "%s\n", tag));
    if (!text)
        return true;
    while (!*text && *reader->next && !text_starts_with(reader->next, "</")) {
        if (!read_element(reader, node, depth + 1))
            return false;
        text = take_text(reader);
    }
    const char *end = take_span(reader, "</", ">");
    const char *rest = end ? text_after(end + strlen("</"), name) : NULL;
    if (!rest || rest[strspn(rest, " \t\n")] != '>' || (node->first && *text))
        return toolconf_fail(reader, line, "this element is not closed, or has stray text in it");
    node->close = arena_format(arena, "</%s>\n", name);
    if (!node->first) {
        node->value = text;
        node->text = arena_format(arena, "%s%s", tag, text);
    }
    return true;
}

bool toolconf_read_xml(struct toolconf_reader *reader, struct toolconf *root)
{
    bool is_blank = !*take_text(reader);
    const char *declaration = take_span(reader, "<?xml", "?>");
    if (declaration)
        toolconf_add(reader, root, 1, "", NULL, arena_format(reader->arena, "%s\n", declaration));
    if (!is_blank || *take_text(reader))
        return toolconf_fail(reader, 1, "expected an element");
    if (*reader->next && !read_element(reader, root, 0))
        return false;
    unsigned line = reader->line;
    return (!*take_text(reader) && !*reader->next) ||
           toolconf_fail(reader, line, "something follows the last element");
}

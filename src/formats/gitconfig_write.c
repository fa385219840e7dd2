/* The writing half of gitconfig.h. */
#include "base/buffer.h"
#include "base/map.h"
#include "formats/gitconfig.h"

#include <ctype.h>
#include <string.h>

static void add_escaped(struct buffer *text, const char *bytes, size_t length, const char *special)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr(special, bytes[i]))
            buffer_add_char(text, '\\');
        bool is_tab = bytes[i] == '\t' && strchr(special, '\t');
        buffer_add_char(text, (char)(bytes[i] == '\n' ? 'n' : is_tab ? 't' : bytes[i]));
    }
}

static void add_header(struct buffer *text, const char *name)
{
    const char *first = strchr(name, '.');
    const char *last = strrchr(name, '.');
    buffer_format(text, "[%.*s", (int)(first - name), name);
    if (first != last) {
        buffer_add_text(text, " \"");
        add_escaped(text, first + 1, (size_t)(last - first - 1), "\"\\\n");
        buffer_add_char(text, '"');
    }
    buffer_add_text(text, "]\n");
}

static void add_line(struct buffer *text, const struct gitconfig_entry *entry)
{
    const char *value = entry->value;
    size_t length = strlen(value);
    bool has_blank_end =
        length && (isspace((unsigned char)*value) || isspace((unsigned char)value[length - 1]));
    const char *quote = has_blank_end || strpbrk(value, "#;\r") ? "\"" : "";
    buffer_format(text, "\t%s = %s", strrchr(entry->name, '.') + 1, quote);
    add_escaped(text, value, length, "\"\\\n\t");
    buffer_format(text, "%s\n", quote);
}

static bool share_a_header(const char *one, const char *other)
{
    size_t length = (size_t)(strrchr(one, '.') - one);
    return length == (size_t)(strrchr(other, '.') - other) && memcmp(one, other, length) == 0;
}

const char *gitconfig_write(struct arena *arena, const struct gitconfig *config)
{
    AUTO_BUFFER struct buffer text = {0};
    EACH (entry, config) {
        if (entry == config->items || !share_a_header(entry[-1].name, entry->name))
            add_header(&text, entry->name);
        add_line(&text, entry);
    }
    return buffer_copy(arena, &text);
}

struct gitconfig_edit {
    const char *old;
    size_t copied; /* of the old text */
    struct buffer text;
    const struct strings *names;
    struct map lines;   /* the new ones for each name, as a struct gitconfig */
    struct map written; /* names */
};

static void cut(struct gitconfig_edit *edit, struct gitconfig_span span)
{
    if (span.start > edit->copied)
        buffer_add(&edit->text, edit->old + edit->copied, span.start - edit->copied);
    edit->copied = LARGER(edit->copied, span.end);
}

/* `first` up to `end` are the entries under one header. */
static void edit_section(struct arena *arena, struct gitconfig_edit *edit,
                         const struct gitconfig_entry *first, const struct gitconfig_entry *end)
{
    bool stays = false;
    for (const struct gitconfig_entry *entry = first; entry < end; entry++)
        stays |= !strings_search(edit->names, entry->name) || map_get(&edit->lines, entry->name);
    if (!stays)
        cut(edit, first->header);
    for (const struct gitconfig_entry *entry = first; entry < end; entry++) {
        if (!strings_search(edit->names, entry->name))
            continue;
        cut(edit, entry->span);
        const struct gitconfig *lines = map_get(&edit->lines, entry->name);
        if (lines && map_add(arena, &edit->written, entry->name))
            EACH (line, lines)
                add_line(&edit->text, line);
    }
}

const char *gitconfig_take_over(struct arena *arena, const char *text,
                                const struct gitconfig *source, const struct strings *names)
{
    struct gitconfig_edit edit = {.old = text, .names = names};
    EACH (entry, source) {
        if (!strings_search(names, entry->name))
            continue;
        struct gitconfig *lines = map_get(&edit.lines, entry->name);
        if (!lines)
            map_put(arena, &edit.lines, entry->name, lines = arena_alloc(arena, sizeof *lines));
        PUSH(arena, lines, *entry);
    }
    struct gitconfig old = gitconfig_parse(arena, text);
    for (size_t first = 0, end = 0; first < old.count; first = end) {
        while (end < old.count && old.items[end].header.end == old.items[first].header.end)
            end++;
        edit_section(arena, &edit, &old.items[first], &old.items[end]);
    }
    buffer_add_text(&edit.text, text + edit.copied);
    struct gitconfig added = {0};
    EACH (entry, source)
        if (strings_search(names, entry->name) && !map_get(&edit.written, entry->name))
            PUSH(arena, &added, *entry);
    /* The last line may lack its end, or ask to be continued. */
    while (added.count && edit.text.length &&
           (!text_ends_with(edit.text.bytes, "\n") || text_ends_with(edit.text.bytes, "\\\n") ||
            text_ends_with(edit.text.bytes, "\\\r\n")))
        buffer_add_char(&edit.text, '\n');
    buffer_add_text(&edit.text, gitconfig_write(arena, &added));
    const char *edited = buffer_copy(arena, &edit.text);
    buffer_free(&edit.text);
    return edited;
}

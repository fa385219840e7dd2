#include "formats/toolconf.h"

#include "base/buffer.h"

#include <assert.h>
#include <string.h>

static const struct {
    const char *name;
    bool (*read)(struct toolconf_reader *reader, struct toolconf *root);
} formats[] = {{"ini", toolconf_read_ini},
               {"python-ini", toolconf_read_python_ini},
               {"properties", toolconf_read_properties},
               {"words", toolconf_read_words},
               {"curl", toolconf_read_curl},
               {"toml", toolconf_read_toml},
               {"yaml", toolconf_read_yaml},
               {"xml", toolconf_read_xml}};

bool toolconf_fail(struct toolconf_reader *reader, unsigned line, const char *what)
{
    return error_set(reader->error, "line %u: %s", line, what);
}

char *toolconf_take(struct toolconf_reader *reader, size_t length)
{
    char *text = arena_copy_bytes(reader->arena, reader->next, length);
    for (size_t i = 0; i < length; i++)
        reader->line += text[i] == '\n';
    reader->next += length;
    return text;
}

char *toolconf_take_line(struct toolconf_reader *reader)
{
    size_t length = strcspn(reader->next, "\n");
    char *line = toolconf_take(reader, length + (reader->next[length] == '\n'));
    line[length] = '\0';
    return line;
}

size_t toolconf_string_length(const char *text)
{
    for (size_t i = 1; text[i]; i++) {
        if (text[i] == *text)
            return i + 1;
        i += *text == '"' && text[i] == '\\' && text[i + 1];
    }
    return 0;
}

/* Only the end of a long key is kept, so that deep groups cost no more than their text. */
static const char *full_key(struct arena *arena, const struct toolconf *group, const char *key)
{
    const char *above = group->key + LARGER(strlen(group->key), (size_t)TOOLCONF_MAX_KEY);
    char *full = arena_format(arena, "%s%s%s", above - TOOLCONF_MAX_KEY,
                              *group->key && *key ? "." : "", text_trim(arena, key));
    char *end = full;
    for (const char *next = full; *next; next++)
        if (!strchr("\"' \t", *next))
            *end++ = *next;
    *end = '\0';
    return full;
}

static const char *bare_value(struct arena *arena, const char *written)
{
    const char *value = text_trim(arena, written);
    size_t length = strlen(value);
    bool is_string = (*value == '"' || *value == '\'') && toolconf_string_length(value) == length;
    return is_string ? arena_copy_bytes(arena, value + 1, length - 2) : value;
}

struct toolconf *toolconf_add(struct toolconf_reader *reader, struct toolconf *group, unsigned line,
                              const char *key, const char *value, const char *text)
{
    struct toolconf *node = arena_alloc(reader->arena, sizeof *node);
    *node = (struct toolconf){.key = full_key(reader->arena, group, key),
                              .value = value ? bare_value(reader->arena, value) : NULL,
                              .text = text,
                              .line = line,
                              .parent = group};
    *(group->last ? &group->last->next : &group->first) = node;
    return group->last = node;
}

/* With no byte-order mark, and with plain newlines. */
static bool decode(struct toolconf_reader *reader, const char *bytes, size_t length)
{
    size_t start = length >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    char *end = arena_alloc(reader->arena, length + 2);
    unsigned line = 1;
    reader->next = end;
    for (size_t i = start; i < length; i++) {
        if (!bytes[i])
            return toolconf_fail(reader, line, "this is UTF-16, or no text; save it as UTF-8");
        if (bytes[i] == '\r' && i + 1 < length && bytes[i + 1] == '\n')
            continue;
        *end = (char)(bytes[i] == '\r' ? '\n' : bytes[i]);
        line += *end++ == '\n';
    }
    *end = '\n';
    return true;
}

struct toolconf *toolconf_read(struct arena *arena, const char *format, const char *bytes,
                               size_t length, struct error *error)
{
    struct toolconf_reader reader = {.arena = arena, .line = 1, .error = error};
    struct toolconf *root = arena_alloc(arena, sizeof *root);
    *root = (struct toolconf){.key = "", .text = ""};
    size_t i = 0;
    while (i + 1 < COUNT_OF(formats) && !text_equal(formats[i].name, format))
        i++;
    assert(text_equal(formats[i].name, format));
    return decode(&reader, bytes, length) && formats[i].read(&reader, root) ? root : NULL;
}

static bool write_members(struct buffer *out, const struct toolconf *group, toolconf_filter *filter,
                          void *context)
{
    bool has_written = false;
    for (const struct toolconf *node = group->first; node; node = node->next) {
        const char *text = filter(context, node);
        size_t start = out->length;
        if (!text)
            continue;
        buffer_add_text(out, has_written && group->between ? group->between : "");
        buffer_add_text(out, text);
        bool is_document = !group->parent && node->close; /* XML needs its one element */
        if (node->first && !write_members(out, node, filter, context) && !is_document) {
            buffer_truncate(out, start);
            continue;
        }
        buffer_add_text(out, node->close ? node->close : "");
        has_written = true;
    }
    return has_written;
}

const char *toolconf_write(struct arena *arena, const struct toolconf *root,
                           toolconf_filter *filter, void *context)
{
    AUTO_BUFFER struct buffer out = {0};
    write_members(&out, root, filter, context);
    return buffer_copy(arena, &out);
}

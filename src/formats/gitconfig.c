#include "formats/gitconfig.h"

#include "base/buffer.h"
#include "base/path.h"
#include "base/state.h"

#include <ctype.h>
#include <string.h>

enum { MAX_SECTION = 1024 };

static const char *read_name(const char *text, const char *others, struct buffer *name)
{
    for (const char *end = text + text_name_length(text, others); text < end; text++)
        buffer_add_char(name, (char)tolower((unsigned char)*text));
    return text + strspn(text, " \t\r");
}

static const char *read_section(const char *text, struct buffer *section)
{
    buffer_truncate(section, 0);
    text = read_name(text, "-.", section);
    if (*text == '"') {
        buffer_add_char(section, '.');
        for (text++; *text && *text != '"' && *text != '\n'; text++) {
            text += *text == '\\' && text[1];
            buffer_add_char(section, *text);
        }
        text += *text == '"';
    }
    buffer_truncate(section, SMALLER(section->length, (size_t)MAX_SECTION));
    return text + (*text == ']');
}

static const char *read_value(const char *text, struct buffer *value)
{
    size_t kept = 0;
    bool quoted = false;
    for (text += strspn(text, " \t"); *text && *text != '\n'; text++) {
        if (!quoted && (*text == '#' || *text == ';'))
            break;
        bool is_blank = !quoted && isspace((unsigned char)*text);
        if (*text == '"') {
            quoted = !quoted;
        } else if (*text != '\\' || !text[1]) {
            buffer_add_char(value, *text);
        } else if (*++text != '\n') {
            buffer_add_char(value, (char)(*text == 'n' ? '\n' : *text == 't' ? '\t' : *text));
        }
        kept = is_blank ? kept : value->length;
    }
    buffer_truncate(value, kept);
    return text;
}

static const char *read_entry(struct arena *arena, const char *text, const struct buffer *section,
                              struct gitconfig_entry *entry)
{
    AUTO_BUFFER struct buffer name = {0};
    AUTO_BUFFER struct buffer value = {0};
    buffer_add_text(&name, buffer_text(section));
    buffer_add_char(&name, '.');
    text = read_name(text, "-", &name);
    if (*text == '=')
        text = read_value(text + 1, &value);
    else
        buffer_add_text(&value, "true");
    entry->name = buffer_copy(arena, &name);
    entry->value = buffer_copy(arena, &value);
    return strchrnul(text, '\n');
}

/* With the blanks before it, and the line break after it. */
static struct gitconfig_span span_of(const char *whole, const char *start, const char *end)
{
    while (start > whole && (start[-1] == ' ' || start[-1] == '\t'))
        start--;
    return (struct gitconfig_span){(size_t)(start - whole), (size_t)(end - whole) + (*end == '\n')};
}

struct gitconfig gitconfig_parse(struct arena *arena, const char *text)
{
    struct gitconfig config = {0};
    AUTO_BUFFER struct buffer section = {0};
    struct gitconfig_entry entry = {0};
    const char *whole = text;
    text += text_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
    while (*(text += strspn(text, " \t\r\n"))) {
        const char *start = text;
        if (*text == '[') {
            text = read_section(text + 1, &section);
            entry.header = span_of(whole, start, text);
        } else if (isalpha((unsigned char)*text)) {
            text = read_entry(arena, text, &section, &entry);
            entry.span = span_of(whole, start, text);
            PUSH(arena, &config, entry);
        } else {
            text = strchrnul(text, '\n');
        }
    }
    return config;
}

const char *gitconfig_get(const struct gitconfig *config, const char *name)
{
    const char *value = NULL;
    EACH (entry, config)
        if (text_equal(entry->name, name))
            value = entry->value;
    return value;
}

const char *gitconfig_subsection(struct arena *arena, const char *name)
{
    const char *first = strchr(name, '.');
    const char *last = strrchr(name, '.');
    return first == last ? NULL : arena_copy_bytes(arena, first + 1, (size_t)(last - first - 1));
}

const char *gitconfig_include_condition(struct arena *arena, const struct gitconfig_entry *entry)
{
    const char *condition = text_after(entry->name, "includeif.");
    if (condition && text_ends_with(condition, ".path"))
        return arena_copy_bytes(arena, condition, strlen(condition) - strlen(".path"));
    return text_equal(entry->name, "include.path") ? "" : NULL;
}

const char *gitconfig_path(struct arena *arena, const char *folder, const char *value)
{
    value += text_starts_with(value, ":(optional)") ? strlen(":(optional)") : 0;
    const char *rest = text_after(value, "~/");
    return rest ? path_join(arena, state_home_folder(arena), rest)
                : path_join(arena, folder, value);
}

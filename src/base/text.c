#include "base/text.h"

#include "base/buffer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

void strings_add(struct arena *arena, struct strings *list, const char *text)
{
    PUSH(arena, list, text);
}

void strings_add_all(struct arena *arena, struct strings *list, const struct strings *more)
{
    EACH (text, more)
        strings_add(arena, list, *text);
}

void strings_add_vector(struct arena *arena, struct strings *list, const char *const *vector)
{
    for (; *vector; vector++)
        strings_add(arena, list, *vector);
}

void strings_add_once(struct arena *arena, struct strings *list, const char *text)
{
    if (!strings_contain(list, text))
        strings_add(arena, list, text);
}

bool strings_contain(const struct strings *list, const char *text)
{
    EACH (item, list)
        if (strcmp(*item, text) == 0)
            return true;
    return false;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void strings_sort(struct strings *list)
{
    if (!list->count)
        return;
    qsort((void *)list->items, list->count, sizeof *list->items, compare_texts);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++)
        if (strcmp(list->items[i], list->items[kept - 1]) != 0)
            list->items[kept++] = list->items[i];
    while (list->count > kept)
        list->items[--list->count] = NULL;
}

bool strings_search(const struct strings *sorted, const char *text)
{
    return sorted->count && bsearch((const void *)&text, (const void *)sorted->items, sorted->count,
                                    sizeof text, compare_texts);
}

char *strings_join(struct arena *arena, const struct strings *list, const char *separator)
{
    AUTO_BUFFER struct buffer joined = {0};
    EACH (item, list) {
        if (item != list->items)
            buffer_add_text(&joined, separator);
        buffer_add_text(&joined, *item);
    }
    return buffer_copy(arena, &joined);
}

char *strings_quote(struct arena *arena, const struct strings *words)
{
    struct strings quoted = {0};
    EACH (word, words)
        strings_add(arena, &quoted, text_quote(arena, *word));
    return strings_join(arena, &quoted, " ");
}

const char *strings_lookup(const struct strings *environment, const char *name)
{
    EACH (entry, environment) {
        const char *rest = text_after(*entry, name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

void strings_add_missing(struct arena *arena, struct strings *environment,
                         const struct strings *more)
{
    struct strings own = *environment;
    EACH (entry, more)
        if (!strings_lookup(&own, arena_copy_bytes(arena, *entry, strcspn(*entry, "="))))
            strings_add(arena, environment, *entry);
}

struct strings strings_from_vector(struct arena *arena, char *const *vector)
{
    struct strings list = {0};
    strings_add_vector(arena, &list, (const char *const *)vector);
    return list;
}

bool text_equal(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return text_after(text, prefix) != NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text);
    size_t suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

char *text_trim(struct arena *arena, const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    return arena_copy_bytes(arena, text, length);
}

static char *in_case(struct arena *arena, const char *text, int (*convert)(int))
{
    char *converted = arena_copy(arena, text);
    for (char *at = converted; *at; at++)
        *at = (char)convert((unsigned char)*at);
    return converted;
}

char *text_lower(struct arena *arena, const char *text)
{
    return in_case(arena, text, tolower);
}

char *text_upper(struct arena *arena, const char *text)
{
    return in_case(arena, text, toupper);
}

char *text_exchange(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from)); at++)
        *at = to;
    return text;
}

size_t text_name_length(const char *text, const char *others)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr(others, text[length])))
        length++;
    return length;
}

struct strings text_split(struct arena *arena, const char *text, const char *separators)
{
    struct strings parts = {0};
    char *rest = NULL;
    for (char *part = strtok_r(arena_copy(arena, text), separators, &rest); part;
         part = strtok_r(NULL, separators, &rest))
        strings_add(arena, &parts, part);
    return parts;
}

const char *text_quote(struct arena *arena, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=@%:,./";
    if (*word && word[strspn(word, plain)] == '\0')
        return word;
    AUTO_BUFFER struct buffer quoted = {0};
    buffer_add_char(&quoted, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add_text(&quoted, "'\\''");
        else
            buffer_add_char(&quoted, *word);
    }
    buffer_add_char(&quoted, '\'');
    return buffer_copy(arena, &quoted);
}

size_t text_utf8_length(const char *bytes, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char first = (unsigned char)bytes[0];
    if (first < 0x80)
        return 1;
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    if (first < 0xc0 || first > 0xf4 || length > available)
        return 0;
    uint32_t point = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (((unsigned char)bytes[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | ((unsigned char)bytes[i] & 0x3f);
    }
    bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < smallest[length] || point > 0x10ffff || surrogate ? 0 : length;
}

bool text_is_utf8(const char *text)
{
    for (size_t left = strlen(text); left;) {
        size_t length = text_utf8_length(text, left);
        if (!length)
            return false;
        text += length;
        left -= length;
    }
    return true;
}

const char *text_from_environment(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

bool text_unquote(struct arena *arena, const char *text, char star, struct strings *words)
{
    char *out = arena_alloc(arena, strlen(text) + 1);
    while (*(text += strspn(text, " \t\r\n"))) {
        const char *word = out;
        char quote = 0;
        for (; *text && (quote || !strchr(" \t\r\n", *text)); text++) {
            if (quote ? *text == quote : *text == '\'' || *text == '"')
                quote ^= *text;
            else if (*text == '\\' && quote != '\'' && text[1])
                *out++ = *++text;
            else if (!quote && strchr(TEXT_SHELL_OPERATORS, *text))
                return false;
            else
                *out++ = (char)(!quote && *text == '*' ? star : *text);
        }
        if (quote)
            return false;
        strings_add(arena, words, word);
        out++;
    }
    return true;
}

#include "policy/checker/value.h"

#include "base/buffer.h"

#include <string.h>

static bool is_mark(char byte)
{
    return byte >= *MARK_UNKNOWN && byte <= *MARK_DEEP;
}

bool value_has(const char *value, const char *marks)
{
    for (; *value; value++)
        if (is_mark(*value) && strchr(marks, *value))
            return true;
    return false;
}

bool value_is_exact(const char *value)
{
    while (*value && !is_mark(*value))
        value++;
    return !*value;
}

bool value_is_number(const char *value)
{
    value += *value == '-' || *value == '+';
    return *value && !value[strspn(value, "0123456789" MARK_NUMBER)];
}

const char *value_from_text(struct arena *arena, const char *text)
{
    if (value_is_exact(text))
        return text;
    char *value = arena_copy(arena, text);
    for (char *at = value; *at; at++)
        if (is_mark(*at))
            *at = *MARK_UNKNOWN;
    return value;
}

const char *value_from_pattern(struct arena *arena, const char *pattern)
{
    char *value = arena_copy(arena, pattern);
    for (char *at = value; (at = strpbrk(at, "*?")); at++)
        *at = *at == '*' ? *MARK_STAR : *MARK_ONE;
    return value;
}

const char *value_blurred(const char *value)
{
    return value_has(value, MARK_DOWNLOAD) ? MARK_DOWNLOAD : MARK_UNKNOWN;
}

const char *value_show(struct arena *arena, const char *value)
{
    static const char spellings[][8] = {"...", "...", "...", "...", "XXXXXX",
                                        "*",   "?",   "[",   "*",   "**"};
    if (value_is_exact(value))
        return value;
    AUTO_BUFFER struct buffer shown = {0};
    for (; *value; value++) {
        if (is_mark(*value))
            buffer_add_text(&shown, spellings[*value - *MARK_UNKNOWN]);
        else
            buffer_add_char(&shown, *value);
    }
    return buffer_copy(arena, &shown);
}

bool value_listed(const char *name, const char *list)
{
    if (!list || !*name)
        return false;
    for (const char *entry = list; (entry = strchr(entry, *name)); entry++) {
        if (entry != list && entry[-1] != ' ')
            continue;
        size_t same = 0;
        while (name[same] && name[same] != ' ' && name[same] == entry[same])
            same++;
        if (same && (entry[same] == '*' || (!name[same] && (!entry[same] || entry[same] == ' '))))
            return true;
    }
    return false;
}

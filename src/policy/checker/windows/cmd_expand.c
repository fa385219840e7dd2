/* CMD's variables. */
#include "policy/checker/scope.h"
#include "policy/checker/windows/windows.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_REFERENCE = 256 };

static const char *look_up(struct judge *judge, const char *name)
{
    const char *value = windows_variable(judge, name);
    const char *lower = text_lower(judge->arena, name);
    if (value)
        return value;
    if (text_equal(lower, "cd"))
        return scope_folder(judge);
    return value_listed(lower, "random errorlevel date time") ? MARK_NUMBER : NULL;
}

static const char *substring(struct arena *arena, const char *value, const char *range)
{
    long length = (long)strlen(value);
    char *rest = NULL;
    long start = strtol(range, &rest, 10);
    start = start < 0 ? LARGER(length + start, 0) : SMALLER(start, length);
    long count = *rest == ',' ? strtol(rest + 1, NULL, 10) : length;
    count = count < 0 ? LARGER(length - start + count, 0) : SMALLER(count, length - start);
    return arena_copy_bytes(arena, value + start, (size_t)count);
}

static const char *substitute(struct judge *judge, const char *value, const char *edit)
{
    const char *equals = strchr(edit, '=');
    if (!equals || equals == edit || *edit == '*')
        return MARK_WORDS;
    const char *old = arena_copy_bytes(judge->arena, edit, (size_t)(equals - edit));
    return windows_replace(judge, value, old, equals + 1);
}

struct reference {
    const char *name; /* NULL if there is no reference here */
    const char *edit; /* what follows the colon, or NULL */
    const char *end;
};

static struct reference read_reference(struct arena *arena, const char *at)
{
    const char *close = memchr(at + 1, *at, strnlen(at + 1, LONGEST_REFERENCE));
    if (!close || close == at + 1)
        return (struct reference){0};
    char *name = arena_copy_bytes(arena, at + 1, (size_t)(close - at - 1));
    char *edit = strchr(name, ':');
    if (edit)
        *edit++ = '\0';
    bool is_name = (isalpha((unsigned char)*name) || *name == '_') && !strpbrk(name, " \\/\"&|<>");
    return (struct reference){is_name ? name : NULL, edit, close + 1};
}

static const char *resolve(struct judge *judge, const struct reference *reference)
{
    const char *value = look_up(judge, reference->name);
    if (!value || !judge_spend(judge, strlen(value)))
        return value ? MARK_WORDS : NULL;
    if (!reference->edit || text_equal(value, MARK_NUMBER))
        return value;
    if (!value_is_exact(value))
        return value_blurred(value);
    return *reference->edit == '~' ? substring(judge->arena, value, reference->edit + 1)
                                   : substitute(judge, value, reference->edit);
}

const char *cmd_expand_line(struct judge *judge, const char *source)
{
    AUTO_BUFFER struct buffer out = {0};
    for (const char *at = source; *at;) {
        struct reference reference =
            *at == '%' ? read_reference(judge->arena, at) : (struct reference){0};
        const char *value = reference.name ? resolve(judge, &reference) : NULL;
        if (value) {
            buffer_add_text(&out, value);
            at = reference.end;
        } else {
            buffer_add_char(&out, *at++);
        }
    }
    return buffer_copy(judge->arena, &out);
}

static const char *modify(struct judge *judge, const char *value, const char *modifiers)
{
    value = windows_unquote(judge->arena, value);
    if (!*modifiers || value_listed(modifiers, "f s fs dpnx"))
        return value;
    if (text_equal(modifiers, "dp"))
        return arena_format(judge->arena, "%s\\..\\", value);
    return text_equal(modifiers, "nx") ? windows_leaf(value) : value_blurred(value);
}

/* "%f", "%%f" or "%~dpf": the last letter that names a loop variable ends it. */
static const char *read_loop_variable(struct judge *judge, const char **at)
{
    const char *start = *at + ((*at)[1] == '%' ? 2 : 1);
    bool modified = *start == '~';
    start += modified;
    size_t most = modified ? strspn(start, "fdpnxsatzFDPNXSATZ") : 0;
    for (size_t length = SMALLER(most, 9) + 1; length-- > 0;) {
        const char *name = arena_format(judge->arena, "%%%c", start[length]);
        const char *value = start[length] ? scope_get(judge, name) : NULL;
        if (!value && (isdigit((unsigned char)start[length]) || start[length] == '*') &&
            (modified || !isalnum((unsigned char)start[1])))
            value = MARK_UNKNOWN;
        if (!value || !judge_spend(judge, strlen(value)))
            continue;
        *at = start + length + 1;
        const char *modifiers = arena_copy_bytes(judge->arena, start, length);
        return modified ? modify(judge, value, text_lower(judge->arena, modifiers)) : value;
    }
    return NULL;
}

const char *cmd_expand_text(struct judge *judge, const char *text)
{
    if (!strpbrk(text, "%!"))
        return text;
    AUTO_BUFFER struct buffer out = {0};
    const char *unset = NULL;
    for (const char *at = text; *at;) {
        struct reference reference =
            *at == '%' || *at == '!' ? read_reference(judge->arena, at) : (struct reference){0};
        const char *value = reference.name ? resolve(judge, &reference) : NULL;
        if (value)
            at = reference.end;
        else if (*at == '%')
            value = read_loop_variable(judge, &at);
        if (value) {
            buffer_add_text(&out, value);
        } else if (reference.name) {
            unset = reference.name;
            buffer_add_text(&out, judge->unreachable ? MARK_UNKNOWN : "");
            at = reference.end;
        } else {
            buffer_add_char(&out, *at++);
        }
    }
    const char *expanded = buffer_copy(judge->arena, &out);
    if (unset) {
        const char *reason = arena_format(judge->arena, "%s is not set", unset);
        scope_explain(judge, windows_unquote(judge->arena, expanded), reason);
    }
    return expanded;
}

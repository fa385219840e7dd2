#include "formats/references.h"

#include "base/buffer.h"

#include <ctype.h>
#include <string.h>

struct variable_reference {
    const char *before; /* the text up to it */
    const char *name;   /* NULL at the text's end */
    const char *fallback;
};

static struct variable_reference take_reference(struct arena *arena, const char **text)
{
    const char *start = *text;
    for (const char *at = start; *at; at++) {
        const char *braced = text_after(at, "${") ?: text_after(at, "{env:");
        const char *name = braced ?: text_after(at, "$");
        size_t length = name && !isdigit((unsigned char)*name) ? text_name_length(name, "_") : 0;
        const char *fallback = length && braced ? text_after(name + length, ":-") : NULL;
        const char *end = !length ? NULL : fallback ? strchr(fallback, '}') : name + length;
        if (!end || (braced ? *end != '}' : *end || (at > start && at[-1] != ' ')))
            continue;
        *text = end + !!braced;
        return (struct variable_reference){
            arena_copy_bytes(arena, start, (size_t)(at - start)),
            arena_copy_bytes(arena, name, length),
            fallback ? arena_copy_bytes(arena, fallback, (size_t)(end - fallback)) : NULL};
    }
    *text += strlen(start);
    return (struct variable_reference){.before = start};
}

const char *references_expand(struct arena *arena, const char *text, const char **missing)
{
    AUTO_BUFFER struct buffer out = {0};
    while (*text) {
        struct variable_reference next = take_reference(arena, &text);
        const char *value = next.name ? text_from_environment(next.name) ?: next.fallback : "";
        *missing = value ? *missing : next.name;
        buffer_format(&out, "%s%s", next.before, value ?: "");
    }
    return buffer_copy(arena, &out);
}

const char *references_quote(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    while (*text) {
        struct variable_reference next = take_reference(arena, &text);
        if (*next.before)
            buffer_add_text(&out, text_quote(arena, next.before));
        if (next.name)
            buffer_format(&out, "\"${%s%s", next.name, next.fallback ? ":-" : "");
        for (const char *at = next.fallback; at && *at; at++)
            buffer_format(&out, "%s%c", strchr("$`\"\\", *at) ? "\\" : "", *at == '\'' ? ' ' : *at);
        if (next.name)
            buffer_add_text(&out, "}\"");
    }
    return out.length ? buffer_copy(arena, &out) : "''";
}

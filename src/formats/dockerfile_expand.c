/* $NAME, ${NAME}, ${NAME:-WORD}, ${NAME:+WORD} and ${NAME:?WORD}. Any other form is unknown. */
#include "formats/dockerfile.h"

#include <string.h>

enum { MAX_NESTING = 16, MAX_GROWTH = 64 * 1024 };

struct dockerfile_expansion {
    struct arena *arena;
    const struct dockerfile_scope *scope;
    const char *next;
    bool has_quotes;
    unsigned depth;
    size_t grown;
};

static const char *last_value(const struct strings *list, const char *name)
{
    for (size_t i = list->count; i-- > 0;) {
        const char *rest = text_after(list->items[i], name);
        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

const char *dockerfile_variable(const struct dockerfile_scope *scope, const char *name)
{
    const char *value =
        last_value(&scope->environment, name) ?: last_value(&scope->arguments, name);
    return value || !scope->is_whole ? value : "";
}

static char *expand_until(struct dockerfile_expansion *expansion, char end);

static const char *take_name(struct dockerfile_expansion *expansion)
{
    size_t length = text_name_length(expansion->next, "_");
    const char *name = arena_copy_bytes(expansion->arena, expansion->next, length);
    expansion->next += length;
    return name;
}

/* After "${". NULL if the value is not known. */
static const char *take_braced(struct dockerfile_expansion *expansion)
{
    const char *value = dockerfile_variable(expansion->scope, take_name(expansion));
    expansion->next += *expansion->next == ':';
    char operation = *expansion->next;
    if (!operation || expansion->depth == MAX_NESTING)
        return NULL;
    expansion->next++;
    if (operation == '}')
        return value;
    expansion->depth++;
    const char *word = expand_until(expansion, '}');
    expansion->depth--;
    if (!value || !strchr("-+?", operation))
        return NULL;
    return (operation == '-' && !*value) || (operation == '+' && *value) ? word : value;
}

/* After "$". */
static void add_variable(struct dockerfile_expansion *expansion, struct buffer *out)
{
    const char *value = "$";
    if (*expansion->next == '{') {
        expansion->next++;
        value = take_braced(expansion);
    } else if (text_name_length(expansion->next, "_")) {
        value = dockerfile_variable(expansion->scope, take_name(expansion));
    }
    if (value && (expansion->grown += strlen(value)) <= MAX_GROWTH)
        buffer_add_text(out, value);
    else
        buffer_add_char(out, DOCKERFILE_UNKNOWN);
}

static char *expand_until(struct dockerfile_expansion *expansion, char end)
{
    char escape = expansion->scope->escape;
    AUTO_BUFFER struct buffer out = {0};
    for (char quote = 0; *expansion->next;) {
        char byte = *expansion->next++;
        char following = *expansion->next;
        if (byte == end && !quote)
            break;
        if (byte == escape && following && quote != '\'' &&
            (!quote || following == escape || strchr("\"$", following)))
            buffer_add_char(&out, *expansion->next++);
        else if (byte == '$' && quote != '\'')
            add_variable(expansion, &out);
        else if (byte == quote)
            quote = 0;
        else if (!quote && expansion->has_quotes && (byte == '"' || byte == '\''))
            quote = byte;
        else
            buffer_add_char(&out, byte);
    }
    return buffer_copy(expansion->arena, &out);
}

char *dockerfile_expand(struct arena *arena, const struct dockerfile_scope *scope, const char *word)
{
    struct dockerfile_expansion expansion = {
        .arena = arena, .scope = scope, .next = word, .has_quotes = true};
    return expand_until(&expansion, '\0');
}

char *dockerfile_expand_body(struct arena *arena, const struct dockerfile_scope *scope,
                             const char *body)
{
    struct dockerfile_expansion expansion = {.arena = arena, .scope = scope, .next = body};
    return expand_until(&expansion, '\0');
}

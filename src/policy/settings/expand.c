#include "policy/settings/expand.h"

#include "base/buffer.h"
#include "base/path.h"
#include "formats/secret.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

/* In a glob, what we put in must match itself alone. */
static void add_literal(struct buffer *out, const char *text, enum key_type type)
{
    for (; *text; text++) {
        if (type == TYPE_GLOB && strchr("\\*?[", *text))
            buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
    }
}

static size_t name_length(const char *text)
{
    return isdigit((unsigned char)*text) ? 0 : text_name_length(text, "_");
}

const char *expand_defaults(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer out = {0};
    const char *last_brace = strrchr(text, '}');
    while (*text) {
        size_t length = text_starts_with(text, "${") ? name_length(text + 2) : 0;
        const char *fallback = length ? text_after(text + 2 + length, ":-") : NULL;
        if (!fallback || !last_brace || last_brace < fallback) {
            size_t plain = text_starts_with(text, "$$") ? 2 : 1;
            buffer_add(&out, text, plain);
            text += plain;
            continue;
        }
        const char *name = arena_copy_bytes(arena, text + 2, length);
        const char *end = fallback;
        for (unsigned depth = 0; end < last_brace && (*end != '}' || depth--); end++)
            depth += *end == '{';
        if (text_from_environment(name))
            buffer_format(&out, "${%s}", name);
        else
            buffer_add(&out, fallback, (size_t)(end - fallback));
        text = end + 1;
    }
    return arena_copy(arena, buffer_text(&out));
}

bool expand_names_set_variable(struct arena *arena, const char *text)
{
    const char *name = text + 1 + (text[1] == '{');
    return text_from_environment(arena_copy_bytes(arena, name, name_length(name)));
}

/* `*text` is at a dollar sign, and moves past what is replaced. */
static const char *take_variable(struct arena *arena, const struct path_expansion *expansion,
                                 const char **text, struct error *error)
{
    bool braced = (*text)[1] == '{';
    const char *start = *text + 1 + braced;
    size_t length = name_length(start);
    if (braced && (!length || start[length] != '}')) {
        error_set(error,
                  "only $NAME, ${NAME} and ${NAME:-DEFAULT} expand; write $$ for a dollar sign");
        return NULL;
    }
    if (!length) {
        *text = start + (*start == '$');
        return "$";
    }
    *text = start + length + braced;
    const char *name = arena_copy_bytes(arena, start, length);
    const char *value = text_from_environment(name);
    if (value && text_starts_with(value, "unix:///")) /* as in DOCKER_HOST */
        value += strlen("unix://");
    if (!value) {
        error_set(error, "the variable %s is unset or empty; set it, or write $$ for a dollar sign",
                  name);
    } else if (expansion->is_untrusted && (*value != '/' || access(value, F_OK) < 0)) {
        error_write(error, EPERM, "the variable %s", name);
        return NULL;
    } else if (expansion->refuses_secrets && *value != '/' &&
               (secret_has_name(name) || secret_has_shape(value))) {
        error_set(error, "%s holds a secret, which a project's settings may not use", name);
        return NULL;
    }
    return value;
}

static bool add_expanded(struct arena *arena, const struct path_expansion *expansion,
                         const char *text, enum key_type type, struct buffer *out,
                         struct error *error)
{
    while (*text && out->length < PATH_MAX) {
        if (*text != '$') {
            buffer_add_char(out, *text++);
            continue;
        }
        const char *value = take_variable(arena, expansion, &text, error);
        if (!value)
            return false;
        add_literal(out, value, type);
    }
    return out->length < PATH_MAX ||
           error_set(error, "the %s is too long", type == TYPE_TEXT ? "value" : "path");
}

const char *expand_text(struct arena *arena, const struct path_expansion *expansion,
                        const char *text, struct error *error)
{
    AUTO_BUFFER struct buffer out = {0};
    return add_expanded(arena, expansion, text, TYPE_TEXT, &out, error)
               ? arena_copy(arena, buffer_text(&out))
               : NULL;
}

const char *expand_path(struct arena *arena, const struct path_expansion *expansion,
                        const char *text, enum key_type type, struct error *error)
{
    AUTO_BUFFER struct buffer path = {0};
    bool is_named_so = expansion->is_typed && strpbrk(text, "~$") && access(text, F_OK) == 0;
    if (!is_named_so && !*(text = expand_defaults(arena, text))) {
        error_set(error, "the path is empty");
        return NULL;
    }
    bool starts_at_home = text_equal(text, "~") || text_starts_with(text, "~/");
    if (is_named_so && (starts_at_home || strchr(text, '$'))) {
        /* A sandbox may have made that file, to stand in for the place that the user means. */
        if (starts_at_home || *text == '$') {
            error_set(error, "a file here has that very name; put ./ before it, or write the other "
                             "path in full");
            return NULL;
        }
        add_literal(&path, text, type);
        text = "";
    } else if (starts_at_home) {
        add_literal(&path, expansion->home, type);
        text++;
    }
    if (!add_expanded(arena, expansion, text, type, &path, error))
        return NULL;
    AUTO_BUFFER struct buffer whole = {0};
    if (*buffer_text(&path) != '/')
        add_literal(&whole, expansion->base, type);
    buffer_format(&whole, "/%s", buffer_text(&path));
    return path_clean(arena, whole.bytes);
}

static bool expand_items(struct arena *arena, const struct path_expansion *expansion,
                         enum key_type type, struct value *value, struct strings *left_out,
                         struct error *error)
{
    struct setting_list expanded = {0};
    EACH (item, &value->items) {
        const char *path = expand_path(arena, expansion, item->value, type, error);
        if (path)
            PUSH(arena, &expanded, (struct setting){path, item->origin});
        else if (error->code == EPERM)
            strings_add_once(arena, left_out, value->spelling);
        else
            return error_wrap(error, "%.200s", item->value);
    }
    value->items = expanded;
    if (!value->text)
        return true;
    value->text = expand_path(arena, expansion, value->text, type, error);
    return value->text != NULL;
}

bool expand_layer(struct arena *arena, const struct path_expansion *expansion, struct layer *layer,
                  struct strings *left_out, struct error *error)
{
    EACH_KEY (id) {
        struct value *value = &layer->values[id];
        enum key_type type = keys[id].type;
        if ((type != TYPE_PATH && type != TYPE_GLOB) ||
            expand_items(arena, expansion, type, value, left_out, error))
            continue;
        if (value->spelling)
            error_wrap(error, "line %u: %s", value->line, value->spelling);
        return error_wrap(error, "%s", value->origin);
    }
    return true;
}

#include "settings/restrictions.h"

#include "util/json.h"
#include "util/say.h"

#include <fnmatch.h>
#include <string.h>

/* Qoder CLI takes a lone string for a list of one. What else it cannot use is its own affair. */
static bool read_texts(struct arena *arena, const struct json *list, struct strings *texts,
                       struct error *error)
{
    if (json_text(list))
        strings_add(arena, texts, json_text(list));
    JSON_EACH (item, list)
        if (json_text(item))
            strings_add(arena, texts, json_text(item));
    return texts->count <= LAYER_MAX_PATHS ||
           error_set(error, "line %u: %s: more than %d entries; shorten the list", list->line,
                     list->key, LAYER_MAX_PATHS);
}

/* The PATTERN of TOOL(PATTERN). NULL if the rule is another tool's, or about the tool as a whole.
 */
static char *pattern_of(struct arena *arena, const char *rule, const char *opening)
{
    const char *start = text_after(text_trim(arena, rule), opening);
    if (!start || !text_ends_with(start, ")"))
        return NULL;
    char *pattern = text_trim(arena, arena_copy_bytes(arena, start, strlen(start) - 1));
    return *pattern && !text_equal(pattern, "*") ? pattern : NULL;
}

/* "//" is the root, and "/" the project, or in the user's own file the home folder. As in
 * .gitignore, a name with no slash in it matches at any depth. */
static const char *anchor(struct arena *arena, enum layer_rank rank, const char *pattern)
{
    if (text_starts_with(pattern, "/$") || text_starts_with(pattern, "//"))
        return pattern + 1;
    if (*pattern == '/')
        return arena_format(arena, "%s%s", rank == RANK_USER ? "~" : ".", pattern);
    const char *slash = strchr(pattern, '/');
    bool is_name = *pattern != '$' && !text_equal(pattern, "~/") && (!slash || !slash[1]);
    return is_name ? arena_format(arena, "**/%s", pattern) : pattern;
}

/* To Qoder CLI, a variable that is unset is part of a name, as in routes/$id.tsx. */
static const char *quote_unset(struct arena *arena, const char *pattern)
{
    AUTO_BUFFER struct buffer out = {0};
    for (; *pattern; pattern++) {
        buffer_add_char(&out, *pattern);
        if (*pattern == '$' && !expand_names_set_variable(arena, pattern))
            buffer_add_char(&out, '$');
    }
    return arena_copy(arena, buffer_text(&out));
}

/* The workspace is a grant, which no guard takes back, but a grant for reading does. */
static void add_edit_rule(struct arena *arena, struct setting rule, struct settings *settings)
{
    char *top = arena_copy(arena, rule.value);
    while (text_ends_with(top, "/**"))
        top[strlen(top) - strlen("/**")] = '\0';
    if (fnmatch(top, settings->workspace, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
        PUSH(arena, &settings->read_paths, (struct setting){settings->workspace, rule.origin});
    PUSH(arena, &settings->protect_paths, rule);
}

static bool add_rule(struct arena *arena, const struct expansion *expansion,
                     const struct layer *layer, const char *rule, struct settings *settings,
                     struct error *error)
{
    const char *read = pattern_of(arena, rule, "Read(");
    const char *edit = pattern_of(arena, rule, "Edit(");
    const char *pattern = read ? read : edit ? edit : pattern_of(arena, rule, "Write(");
    if (!pattern)
        return true;
    pattern = anchor(arena, layer->rank, quote_unset(arena, expand_defaults(arena, pattern)));
    const char *glob = expand_path(arena, expansion, pattern, TYPE_GLOB, error);
    if (glob && read)
        PUSH(arena, &settings->deny_paths, (struct setting){glob, layer->origin});
    else if (glob)
        add_edit_rule(arena, (struct setting){glob, layer->origin}, settings);
    else if (error->code == EPERM)
        say_warning("%s: %.200s is left out: in a project's rule, a variable must name a path that "
                    "exists",
                    layer->origin, rule);
    else
        return error_wrap(error, "permissions.deny: %.200s", rule);
    return true;
}

static bool add_all(struct arena *arena, const struct expansion *expansion,
                    const struct layer *layer, struct settings *settings, struct error *error)
{
    const struct json *redaction =
        json_get(json_get(layer->document, "security"), "environmentVariableRedaction");
    const struct json *permissions = json_get(layer->document, "permissions");
    struct strings names = {0};
    struct strings rules = {0};
    if (!read_texts(arena, json_get(redaction, "blocked"), &names, error) ||
        !read_texts(arena, json_get(permissions, "deny"), &rules, error))
        return false;
    EACH (name, &names)
        PUSH(arena, &settings->block_env, (struct setting){text_trim(arena, *name), layer->origin});
    EACH (rule, &rules)
        if (!add_rule(arena, expansion, layer, *rule, settings, error))
            return false;
    return true;
}

bool restrictions_add(struct arena *arena, const struct expansion *expansion,
                      const struct layer *layer, struct settings *settings, struct error *error)
{
    return add_all(arena, expansion, layer, settings, error) ||
           error_wrap(error, "%s", layer->origin);
}

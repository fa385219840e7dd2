#include "policy/settings/restrictions.h"

#include "base/event.h"
#include "formats/json.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

/* Qoder CLI takes a lone string for a list of one. What else it cannot use is its own affair. */
static bool read_texts(struct arena *arena, const struct json *list, struct strings *texts,
                       struct error *error)
{
    if (json_text(list))
        strings_add(arena, texts, text_trim(arena, json_text(list)));
    JSON_EACH (item, list)
        if (json_text(item))
            strings_add(arena, texts, text_trim(arena, json_text(item)));
    return texts->count <= LAYER_MAX_PATHS ||
           error_set(error, "line %u: %s: more than %d entries; shorten the list", list->line,
                     list->key, LAYER_MAX_PATHS);
}

/* Of Read(PATTERN), Edit(PATTERN) or Write(PATTERN). NULL if the rule is about another tool, or
 * about a tool as a whole. */
static char *pattern_of(struct arena *arena, const struct layer *layer, const char *rule)
{
    static const char *const openings[] = {"Read(", "Edit(", "Write("};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        size_t name = strlen(openings[i]) - 1;
        if (strncasecmp(rule, openings[i], name) != 0 ||
            rule[name + strspn(rule + name, " ")] != '(')
            continue;
        const char *start = text_after(rule, openings[i]);
        if (!start || !text_ends_with(start, ")")) {
            event_warning("%s: permissions.deny: %.200s denies nothing; write it as %sPATH)",
                          layer->origin, rule, openings[i]);
            return NULL;
        }
        char *pattern = text_trim(arena, arena_copy_bytes(arena, start, strlen(start) - 1));
        return *pattern && !text_equal(pattern, "*") ? pattern : NULL;
    }
    return NULL;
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
    if (fnmatch(top, settings->workspace.identity, FNM_PATHNAME | FNM_LEADING_DIR) == 0)
        PUSH(arena, &settings->read_paths,
             (struct setting){settings->workspace.identity, rule.origin});
    PUSH(arena, &settings->protect_paths, rule);
}

static bool add_rule(struct arena *arena, const struct path_expansion *expansion,
                     const struct layer *layer, const char *rule, struct settings *settings,
                     struct error *error)
{
    bool hides = text_starts_with(rule, "Read");
    const char *pattern = pattern_of(arena, layer, rule);
    if (!pattern)
        return true;
    pattern = anchor(arena, layer->rank, quote_unset(arena, expand_defaults(arena, pattern)));
    const char *glob = expand_path(arena, expansion, pattern, TYPE_GLOB, error);
    if (glob && hides)
        PUSH(arena, &settings->deny_paths, (struct setting){glob, layer->origin});
    else if (glob)
        add_edit_rule(arena, (struct setting){glob, layer->origin}, settings);
    else if (error->code == EPERM)
        event_warning(
            "%s: %.200s is left out: in a project's rule, a variable must name a path that "
            "exists",
            layer->origin, rule);
    else
        return error_wrap(error, "permissions.deny: %.200s", rule);
    return true;
}

static void add_blocked(struct arena *arena, struct setting name, struct settings *settings)
{
    const char *end = name.value;
    while (isalnum((unsigned char)*end) || *end == '_' || (*end && end[1] && strchr(".-", *end)))
        end++;
    if (*end)
        event_warning("%s: environmentVariableRedaction.blocked: \"%.80s\" is no plain name, and "
                      "blocks only a variable of that very name; list each name in full",
                      name.origin, name.value);
    PUSH(arena, &settings->block_env, name);
}

static bool add_all(struct arena *arena, const struct path_expansion *expansion,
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
        add_blocked(arena, (struct setting){*name, layer->origin}, settings);
    EACH (rule, &rules)
        if (!add_rule(arena, expansion, layer, *rule, settings, error))
            return false;
    return true;
}

bool restrictions_add(struct arena *arena, const struct path_expansion *expansion,
                      const struct layer *layer, struct settings *settings, struct error *error)
{
    return add_all(arena, expansion, layer, settings, error) ||
           error_wrap(error, "%s", layer->origin);
}

#include "formats/dockerignore.h"

#include "base/path.h"

#include <fnmatch.h>
#include <limits.h>
#include <string.h>

static bool is_any_depth(const char *part)
{
    return part[0] == '*' && part[1] == '*' && !part[2];
}

static struct strings parts_of(struct arena *arena, const char *pattern)
{
    struct strings written = text_split(arena, path_clean(arena, pattern), "/");
    struct strings parts = {0};
    EACH (part, &written) {
        /* "**.log" reaches any depth too, and a last "**" needs one component at least. */
        bool is_last = part == written.items + written.count - 1;
        if (text_starts_with(*part, "**") && (is_last || !is_any_depth(*part)))
            STRINGS_ADD(arena, &parts, "**", *part + 1);
        else
            strings_add(arena, &parts, *part);
    }
    return parts;
}

struct dockerignore dockerignore_parse(struct arena *arena, const char *text)
{
    struct dockerignore rules = {0};
    char *rest = arena_copy(arena, text_after(text, "\xef\xbb\xbf") ?: text);
    unsigned number = 1;
    for (const char *line; (line = strsep(&rest, "\n")); number++) {
        const char *pattern = text_trim(arena, line);
        struct dockerignore_rule rule = {.spares = *pattern == '!', .line = number};
        rule.parts = parts_of(arena, text_trim(arena, pattern + rule.spares));
        if (*line != '#' && rule.parts.count)
            PUSH(arena, &rules, rule);
    }
    return rules;
}

/* Against the first component of the path. */
static bool fits(const char *part, const char *path)
{
    if (*part != *path && !strchr("*?[\\", *part))
        return false;
    char name[NAME_MAX + 1];
    size_t length = SMALLER(strcspn(path, "/"), (size_t)NAME_MAX);
    memcpy(name, path, length);
    name[length] = '\0';
    return fnmatch(part, name, 0) == 0;
}

static const char *after_component(const char *path)
{
    path += strcspn(path, "/");
    return path + (*path == '/');
}

/* Only the latest "**" is ever tried again, so that no pattern takes exponential time. */
static bool matches(const char *const *part, const char *path)
{
    const char *const *retry_part = NULL;
    const char *retry_path = NULL;
    while (*path) {
        if (*part && is_any_depth(*part)) {
            retry_part = ++part;
            retry_path = path;
        } else if (*part && fits(*part, path)) {
            part++;
            path = after_component(path);
        } else if (retry_part) {
            part = retry_part;
            path = retry_path = after_component(retry_path);
        } else {
            return false;
        }
    }
    return !*part;
}

bool dockerignore_matches(const struct strings *parts, const char *path)
{
    return fits(parts->items[parts->count - 1], path_name(path)) && matches(parts->items, path);
}

const struct dockerignore_rule *dockerignore_decide(const struct dockerignore *rules,
                                                    const struct dockerignore_rule *above,
                                                    const char *path)
{
    for (size_t i = rules->count; i-- > 0 && rules->items + i != above;)
        if (dockerignore_matches(&rules->items[i].parts, path))
            return rules->items + i;
    return above;
}

static bool leads_into(const char *const *part, const char *folder)
{
    for (; *folder && *part && !is_any_depth(*part); folder = after_component(folder))
        if (!fits(*part++, folder))
            return false;
    return *part != NULL;
}

bool dockerignore_may_spare(const struct dockerignore *rules, const struct dockerignore_rule *rule,
                            const char *folder)
{
    while (++rule < rules->items + rules->count)
        if (rule->spares && leads_into(rule->parts.items, folder))
            return true;
    return false;
}

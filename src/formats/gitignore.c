#include "formats/gitignore.h"

#include "formats/dockerignore.h"

#include <string.h>

void gitignore_add(struct arena *arena, struct gitignore *rules, const char *text)
{
    struct strings lines = text_split(arena, text_after(text, "\xef\xbb\xbf") ?: text, "\r\n");
    EACH (line, &lines) {
        struct gitignore_rule rule = {.spares = **line == '!'};
        char *pattern = arena_copy(arena, *line + rule.spares);
        size_t length = strlen(pattern);
        while (length && pattern[length - 1] == ' ' && (length < 2 || pattern[length - 2] != '\\'))
            pattern[--length] = '\0';
        rule.is_for_folders = length && pattern[length - 1] == '/';
        pattern[length - rule.is_for_folders] = '\0';
        if (**line == '#' || !pattern[strspn(pattern, "/")])
            continue;
        struct strings parts = text_split(arena, pattern, "/");
        if (!strchr(pattern, '/'))
            strings_add(arena, &rule.parts, "**");
        strings_add_all(arena, &rule.parts, &parts);
        if (text_equal(parts.items[parts.count - 1], "**"))
            strings_add(arena, &rule.parts, "*");
        PUSH(arena, rules, rule);
    }
}

const struct gitignore_rule *gitignore_find(const struct gitignore *rules, const char *path,
                                            bool is_folder)
{
    for (size_t i = rules->count; i--;)
        if ((is_folder || !rules->items[i].is_for_folders) &&
            dockerignore_matches(&rules->items[i].parts, path))
            return &rules->items[i];
    return NULL;
}

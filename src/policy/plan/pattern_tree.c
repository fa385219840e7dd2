#include "policy/plan/pattern_tree.h"

#include "formats/table.h"

#include <fnmatch.h>
#include <string.h>

static const char special[] = "*?[]\\";

const char *pattern_tree_name(struct arena *arena, const char *part)
{
    char *name = arena_alloc(arena, strlen(part) + 1);
    for (size_t length = 0; *part; part++) {
        if (strchr("*?[", *part))
            return NULL;
        part += *part == '\\' && part[1];
        name[length++] = *part;
    }
    return name;
}

static struct pattern_step *new_step(struct arena *arena, const struct pattern_step *before,
                                     const char *text, size_t pattern)
{
    struct pattern_step *step = arena_alloc(arena, sizeof *step);
    *step = (struct pattern_step){.text = text, .pattern = pattern, .is_loose = before->is_loose};
    return step;
}

static struct step_group *group_of(struct arena *arena, struct pattern_step *before, bool at_end,
                                   size_t length)
{
    EACH (group, &before->groups)
        if (group->at_end == at_end && group->length == length)
            return group;
    PUSH(arena, &before->groups, (struct step_group){.at_end = at_end, .length = length});
    return &before->groups.items[before->groups.count - 1];
}

static void add_to_group(struct arena *arena, struct pattern_step *before,
                         struct pattern_step *step)
{
    size_t length = strlen(step->text);
    size_t head = strcspn(step->text, special);
    size_t tail = 0;
    while (!strchr(special, step->text[length - tail - 1]))
        tail++;
    const char *key =
        tail > head ? step->text + length - tail : arena_copy_bytes(arena, step->text, head);
    struct step_group *group = group_of(arena, before, tail > head, strlen(key));
    step->next_alike = map_get(&group->steps, key);
    map_put(arena, &group->steps, key, step);
}

static struct pattern_step *add_step(struct arena *arena, struct pattern_step *before,
                                     const char *part, size_t pattern)
{
    if (text_equal(part, "**")) {
        if (before->repeats)
            return before;
        if (!before->any_folders)
            before->any_folders = new_step(arena, before, part, pattern);
        before->any_folders->repeats = true;
        return before->any_folders;
    }
    const char *name = pattern_tree_name(arena, part);
    struct map *known = name ? &before->by_name : &before->by_wildcard;
    struct pattern_step *step = map_get(known, name ? name : part);
    if (step)
        return step;
    step = new_step(arena, before, name ? name : part, pattern);
    map_put(arena, known, step->text, step);
    if (name)
        strings_add(arena, &before->names, name);
    else
        add_to_group(arena, before, step);
    return step;
}

static struct pattern_step *add_steps(struct arena *arena, struct pattern_step *step,
                                      const char *text, size_t pattern)
{
    struct strings parts = text_split(arena, text, "/");
    while (parts.count && text_equal(parts.items[parts.count - 1], "**"))
        parts.count--;
    EACH (part, &parts)
        step = add_step(arena, step, *part, pattern);
    return step;
}

const struct pattern_step *pattern_tree_make(struct arena *arena, const struct patterns *patterns)
{
    struct pattern_step *root = arena_alloc(arena, sizeof *root);
    for (size_t i = 0; i < patterns->count; i++) {
        struct pattern_step *step = add_steps(arena, root, patterns->items[i].text, i);
        if (patterns->items[i].loose) {
            if (!step->loose)
                step->loose = new_step(arena, step, "", i);
            step->loose->is_loose = true;
            step = add_steps(arena, step->loose, patterns->items[i].loose, i);
        }
        if (!step->is_last)
            step->pattern = i;
        step->is_last = true;
    }
    return root;
}

void pattern_tree_reach(struct arena *arena, const struct pattern_step *step, struct steps *reached)
{
    if (!step)
        return;
    /* Only "**" can be reached in two ways at once. */
    for (size_t i = 0; step->repeats && i < reached->count; i++)
        if (reached->items[i] == step)
            return;
    PUSH(arena, reached, step);
    pattern_tree_reach(arena, step->any_folders, reached);
    pattern_tree_reach(arena, step->loose, reached);
}

static bool fits(const char *wildcard, const char *name)
{
    if (!strpbrk(wildcard, "?[\\"))
        return table_matches(wildcard, name);
    /* "[id]" is also a folder's real name. */
    return strcmp(wildcard, name) == 0 || fnmatch(wildcard, name, 0) == 0;
}

void pattern_tree_follow(struct arena *arena, const struct pattern_step *step, const char *name,
                         struct steps *reached)
{
    size_t length = strlen(name);
    pattern_tree_reach(arena, map_get_part(&step->by_name, name, length), reached);
    EACH (group, &step->groups) {
        if (group->length > length)
            continue;
        const char *key = group->at_end ? name + length - group->length : name;
        for (const struct pattern_step *next = map_get_part(&group->steps, key, group->length);
             next; next = next->next_alike)
            if (fits(next->text, name))
                pattern_tree_reach(arena, next, reached);
    }
}

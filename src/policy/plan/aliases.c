/* The paths through links by which the user has entered the workspace. They work inside too. They
 * are remembered, so that one warm sandbox serves every one of them. */
#include "base/file.h"
#include "policy/plan/mounts.h"

#include <string.h>

enum { MAX_ALIASES = 8, MAX_LIST = 64 * 1024 };

/* Then a path on each line, the oldest first. */
static const char header[] = "qodersbx aliases 1\n";

static bool leads_to_workspace(struct draft *draft, const char *path, struct place *place)
{
    /* A link in what a sandbox can write is there already, and may lead elsewhere tomorrow. */
    return *path == '/' && !strchr(path, '\n') && !strstr(path, "/..") &&
           !mounts_is_reserved(path) && place_find(draft, path, place) && place->links.count &&
           workspace_relative(draft->workspace, place->real) &&
           !place_changeable_link(draft, place) && !mounts_is_state(draft, place->named) &&
           !path_within(draft->workspace->inside, place->named);
}

/* The shortest start of the path that leads into the workspace; NULL if none does by a link. */
static const char *alias_in(struct draft *draft, const char *path)
{
    const char *alias = NULL;
    struct place place;
    for (; path && *path == '/' && path[1] && !path_within(path, draft->workspace->identity);
         path = path_parent(draft->arena, path))
        if (leads_to_workspace(draft, path, &place))
            alias = place.named;
    return alias;
}

static void show(struct draft *draft, const struct place *place)
{
    const struct mount *holder = mounts_holder(draft, place->real);
    struct mount kept = *holder;
    bool is_mount = text_equal(holder->source, place->real);
    mounts_show(draft, place, holder->access, "the workspace, as you entered it");
    if (is_mount)
        mounts_put(draft, kept);
}

void aliases_add(struct draft *draft)
{
    struct arena *arena = draft->arena;
    const char *file = path_join(arena, draft->notes->workspace_state, "aliases");
    const char *stored = file_read(arena, file, MAX_LIST, NULL);
    const char *listed = stored ? text_after(stored, header) : NULL;
    struct strings known = text_split(arena, listed ? listed : "", "\n");
    const char *present[] = {text_from_environment("PWD"), draft->settings->workspace_named};
    for (size_t i = 0; i < COUNT_OF(present); i++) {
        const char *alias = alias_in(draft, present[i]);
        if (alias)
            strings_add_once(arena, &known, alias);
    }
    struct strings kept = {0};
    for (size_t i = known.count - SMALLER(known.count, (size_t)MAX_ALIASES); i < known.count; i++) {
        struct place place;
        if (!leads_to_workspace(draft, known.items[i], &place))
            continue;
        show(draft, &place);
        strings_add(arena, &kept, known.items[i]);
    }
    const char *text = arena_format(arena, "%s%s", header, strings_join(arena, &kept, "\n"));
    if ((stored || kept.count) && !text_equal(text, stored))
        PUSH(arena, &draft->notes->records, (struct record){file, text, strlen(text), true});
}

/* Finds mounts by path, at a cost that does not grow with their number. */
#include "base/map.h"
#include "base/path.h"
#include "policy/plan/mounts.h"

#include <string.h>

/* A path that has or had a mount, or that leads to one. */
struct mount_index_point {
    size_t number; /* 1 for the plan's first mount; 0 for none */
    struct map children;
    struct mount_index_point *first_child;
    struct mount_index_point *next;
};

/* A host path that appears inside under another. */
struct alias {
    const char *host;
    const char *inside;
};

struct mount_index {
    struct mount_index_point root;
    VECTOR(struct alias) aliases;
    size_t count; /* of the mounts that are in it; others are pushed on a finished plan */
};

static struct mount_index_point *make_point(struct arena *arena, struct mount_index *index,
                                            const char *path)
{
    struct mount_index_point *point = &index->root;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        struct mount_index_point *child = map_get_part(&point->children, path, length);
        if (!child) {
            child = arena_alloc(arena, sizeof *child);
            child->next = point->first_child;
            point->first_child = child;
            map_put(arena, &point->children, arena_copy_bytes(arena, path, length), child);
        }
        point = child;
    }
    return point;
}

/* The path's point, or NULL. `innermost`, if given, gets the last mount on the way. */
static struct mount_index_point *find_point(const struct plan *plan, const char *path,
                                            const struct mount **innermost)
{
    struct mount_index_point *point = plan->index && *path == '/' ? &plan->index->root : NULL;
    while (point) {
        if (innermost && point->number)
            *innermost = &plan->mounts.items[point->number - 1];
        if (!*(path += strspn(path, "/")))
            break;
        size_t length = strcspn(path, "/");
        point = map_get_part(&point->children, path, length);
        path += length;
    }
    return point;
}

const struct mount *plan_mount_of(const struct plan *plan, const char *path)
{
    const struct mount *innermost = NULL;
    find_point(plan, path, &innermost);
    for (size_t i = plan->index ? plan->index->count : 0; i < plan->mounts.count; i++) {
        const struct mount *mount = &plan->mounts.items[i];
        if (path_within(path, mount->path) &&
            (!innermost || strlen(mount->path) > strlen(innermost->path)))
            innermost = mount;
    }
    return innermost;
}

void mounts_put(struct draft *draft, struct mount mount)
{
    struct plan *plan = draft->plan;
    if (!plan->index)
        plan->index = arena_alloc(draft->arena, sizeof *plan->index);
    struct mount_index_point *point = make_point(draft->arena, plan->index, mount.path);
    if (point->number) {
        plan->mounts.items[point->number - 1] = mount;
    } else {
        PUSH(draft->arena, &plan->mounts, mount);
        point->number = plan->index->count = plan->mounts.count;
    }
    /* A guard only repeats what the mount that it lies in shows. */
    const char *host = mounts_shows_host(&mount) ? mount.source : mount.copy_of;
    if (host && !mount.is_guard && !text_equal(host, mount.path))
        PUSH(draft->arena, &plan->index->aliases, (struct alias){host, mount.path});
}

void mounts_remove(struct draft *draft, const char *path)
{
    struct plan *plan = draft->plan;
    struct mount_index_point *point = find_point(plan, path, NULL);
    if (!point || !point->number)
        return;
    struct mount *last = &plan->mounts.items[plan->index->count = --plan->mounts.count];
    make_point(draft->arena, plan->index, last->path)->number = point->number;
    plan->mounts.items[point->number - 1] = *last;
    point->number = 0;
    *last = (struct mount){0};
}

void mounts_clear(struct draft *draft)
{
    struct plan *plan = draft->plan;
    plan->index->root = (struct mount_index_point){0};
    memset(&plan->mounts, 0, sizeof plan->mounts);
    plan->index->count = 0;
}

static void collect(struct draft *draft, const struct mount_index_point *point,
                    struct strings *paths)
{
    if (point->number)
        strings_add(draft->arena, paths, draft->plan->mounts.items[point->number - 1].path);
    for (const struct mount_index_point *child = point->first_child; child; child = child->next)
        collect(draft, child, paths);
}

struct strings mounts_under(struct draft *draft, const char *folder)
{
    struct strings paths = {0};
    const struct mount_index_point *point = find_point(draft->plan, folder, NULL);
    if (point)
        collect(draft, point, &paths);
    return paths;
}

struct strings mounts_names_of(struct arena *arena, const struct plan *plan, const char *real)
{
    struct strings names = {0};
    strings_add(arena, &names, real);
    EACH (alias, &plan->index->aliases) {
        const char *rest = path_within(alias->host, real) ? "" : path_below(real, alias->host);
        if (rest)
            strings_add_once(arena, &names, path_join(arena, alias->inside, rest));
    }
    return names;
}

bool mounts_may_show(struct arena *arena, const struct plan *plan, const char *real)
{
    struct strings names = mounts_names_of(arena, plan, real);
    EACH (name, &names)
        if (find_point(plan, *name, NULL) || mounts_shows_host(plan_mount_of(plan, *name)))
            return true;
    return false;
}

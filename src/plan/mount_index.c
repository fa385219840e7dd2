/* Finds mounts by path, at a cost that does not grow with their number. */
#include "plan/mounts.h"
#include "util/map.h"
#include "util/path.h"

#include <string.h>

/* A path that has or had a mount, or that leads to one. */
struct point {
    const char *path;
    size_t number; /* 1 for the plan's first mount; 0 for none */
    struct point *first_child;
    struct point *next;
};

/* A host path that appears inside under another. */
struct alias {
    const char *host;
    const char *inside;
};

struct mount_index {
    struct map points;
    VECTOR(struct alias) aliases;
    size_t count; /* of the mounts that are in it; others are pushed on a finished plan */
};

static struct point *make_point(struct arena *arena, struct mount_index *index, const char *path)
{
    struct point *point = map_get(&index->points, path);
    if (point)
        return point;
    point = arena_alloc(arena, sizeof *point);
    point->path = path;
    map_put(arena, &index->points, path, point);
    if (path[1]) {
        struct point *parent = make_point(arena, index, path_parent(arena, path));
        point->next = parent->first_child;
        parent->first_child = point;
    }
    return point;
}

static struct point *find_point(const struct plan *plan, const char *path, size_t length)
{
    return plan->index ? map_get_part(&plan->index->points, path, length) : NULL;
}

const struct mount *plan_mount_of(const struct plan *plan, const char *path)
{
    const struct mount *innermost = NULL;
    for (const char *end = path; *end;) {
        end = end == path ? end + 1 : strchrnul(end + 1, '/');
        const struct point *point = find_point(plan, path, (size_t)(end - path));
        if (!point)
            break;
        if (point->number)
            innermost = &plan->mounts.items[point->number - 1];
    }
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
    struct point *point = make_point(draft->arena, plan->index, mount.path);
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
    struct point *point = find_point(plan, path, strlen(path));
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
    EACH (mount, &plan->mounts)
        make_point(draft->arena, plan->index, mount->path)->number = 0;
    memset(&plan->mounts, 0, sizeof plan->mounts);
    plan->index->count = 0;
}

static void collect(struct arena *arena, const struct point *point, struct strings *paths)
{
    if (point->number)
        strings_add(arena, paths, point->path);
    for (const struct point *child = point->first_child; child; child = child->next)
        collect(arena, child, paths);
}

struct strings mounts_under(struct draft *draft, const char *folder)
{
    struct strings paths = {0};
    const struct point *point = find_point(draft->plan, folder, strlen(folder));
    if (point)
        collect(draft->arena, point, &paths);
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
        if (find_point(plan, *name, strlen(*name)) || mounts_shows_host(plan_mount_of(plan, *name)))
            return true;
    return false;
}

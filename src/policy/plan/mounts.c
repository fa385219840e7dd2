#include "policy/plan/mounts.h"

#include "base/path.h"
#include "base/state.h"

#include <stdlib.h>
#include <string.h>

struct mount mounts_bind(const struct draft *draft, const struct place *place, enum access access,
                         const char *reason)
{
    return (struct mount){.kind = MOUNT_BIND,
                          .access = access,
                          .path = workspace_to_inside(draft->arena, draft->workspace, place->real),
                          .source = place->real,
                          .is_folder = S_ISDIR(place->status.st_mode),
                          .device = place->status.st_dev,
                          .inode = place->status.st_ino,
                          .reason = reason,
                          .remedy = access == ACCESS_READ_ONLY ? "--allow-path" : NULL};
}

struct mount mounts_own_file(struct draft *draft, const char *path, const char *content,
                             const char *reason)
{
    return (struct mount){
        .kind = MOUNT_BIND,
        .access = ACCESS_READ_ONLY,
        .path = path,
        .source = state_file_path_in(draft->arena, draft->notes->state, content, strlen(content)),
        .content = content,
        .reason = reason};
}

bool mounts_shows_host(const struct mount *mount)
{
    return mount && mount->kind == MOUNT_BIND && !mount->content && !mount->is_private &&
           (mount->is_setup || !path_within(mount->path, PLAN_OWN_FOLDER));
}

const struct mount *mounts_holder(const struct draft *draft, const char *real)
{
    return plan_mount_of(draft->plan, workspace_to_inside(draft->arena, draft->workspace, real));
}

bool mounts_is_shown(const struct draft *draft, const char *real)
{
    return mounts_shows_host(mounts_holder(draft, real));
}

bool mounts_can_write(struct arena *arena, const struct plan *plan, const char *real)
{
    struct strings names = mounts_names_of(arena, plan, real);
    EACH (name, &names) {
        const struct mount *mount = plan_mount_of(plan, *name);
        if (mounts_shows_host(mount) && mount->access == ACCESS_READ_WRITE &&
            path_within(real, mount->source))
            return true;
    }
    return false;
}

bool mounts_is_shared(const struct draft *draft, const char *real)
{
    return workspace_relative(draft->workspace, real) ||
           path_within_any(real, &draft->notes->granted);
}

bool mounts_is_reserved(const char *path)
{
    return path_within(path, PLAN_OWN_FOLDER) || path_within(path, "/proc") ||
           path_within(path, "/sys") ||
           (path_within(path, "/dev") && !path_within(path, "/dev/shm"));
}

bool mounts_is_state(const struct draft *draft, const char *path)
{
    if (workspace_is_copy(draft->workspace) && workspace_relative(draft->workspace, path))
        return false;
    return path_within(path, draft->notes->state) || path_within(path, draft->notes->sockets);
}

static void add_links(struct draft *draft, const struct place *place, const char *reason)
{
    EACH (link, &place->links) {
        const struct mount *holder = mounts_holder(draft, link->path);
        if (holder && holder->kind == MOUNT_BIND)
            continue;
        mounts_put(draft, (struct mount){.kind = MOUNT_LINK,
                                         .access = ACCESS_READ_ONLY,
                                         .path = link->path,
                                         .source = link->target,
                                         .reason = reason});
    }
}

void mounts_show(struct draft *draft, const struct place *place, enum access access,
                 const char *reason)
{
    struct mount mount = mounts_bind(draft, place, access, reason);
    mounts_put(draft, mount);
    if (draft->plan->target.root == ROOT_HOST) {
        add_links(draft, place, reason);
    } else if (!mounts_is_shown(draft, place->named)) {
        /* An image's root takes no links from us, so the place appears a second time. */
        mount.path = workspace_to_inside(draft->arena, draft->workspace, place->named);
        mounts_put(draft, mount);
    }
}

void mounts_show_if_absent(struct draft *draft, const struct place *place, const char *reason)
{
    if (!mounts_is_shown(draft, place->real))
        mounts_show(draft, place, ACCESS_READ_ONLY, reason);
    else if (draft->plan->target.root == ROOT_HOST)
        add_links(draft, place, reason);
}

/* With '/' as the lowest character, all that lies in a folder follows it directly. */
static int compare_paths(const void *first, const void *second)
{
    const unsigned char *a = (const unsigned char *)((const struct mount *)first)->path;
    const unsigned char *b = (const unsigned char *)((const struct mount *)second)->path;
    for (; *a && *a == *b; a++, b++)
        continue;
    return (*a == '/' ? 1 : *a * 2) - (*b == '/' ? 1 : *b * 2);
}

static bool changes_nothing(const struct mount *mount, const struct mount *parent)
{
    if (!mounts_shows_host(parent))
        return false;
    if (mount->kind == MOUNT_LINK)
        return true;
    return mounts_shows_host(mount) && !mount->is_guard && mount->access == parent->access &&
           text_equal(path_below(mount->source, parent->source),
                      path_below(mount->path, parent->path));
}

void mounts_finish(struct draft *draft)
{
    struct plan *plan = draft->plan;
    __typeof__(plan->mounts) all = plan->mounts;
    mounts_clear(draft);
    qsort(all.items, all.count, sizeof(struct mount), compare_paths);
    /* The workspace stays a mount, so that nothing can move it or move a folder out of it. */
    EACH (mount, &all)
        if (text_equal(mount->path, draft->workspace->inside) ||
            !changes_nothing(mount, plan_mount_of(plan, mount->path)))
            mounts_put(draft, *mount);
}

#include "policy/plan/guard_changes.h"

#include "base/map.h"
#include "base/path.h"
#include "policy/settings/workspace_paths.h"

#include <sys/stat.h>

static const struct mount *mount_at(const struct plan *plan, const char *path)
{
    const struct mount *mount = plan_mount_of(plan, path);
    return mount && text_equal(mount->path, path) ? mount : NULL;
}

static bool is_same(const struct mount *a, const struct mount *b)
{
    if (a->link || b->link)
        return text_equal(a->link, b->link);
    return a->kind == b->kind && a->access == b->access && text_equal(a->content, b->content) &&
           (a->content || text_equal(a->source, b->source));
}

static bool refuse(const struct plan *plan, const struct mount *mount, struct error *error)
{
    return error_set(error, "%s needs another guard",
                     workspace_short_name(&plan->settings->workspace, mount->path));
}

static bool find_added(const struct plan *running, struct guarded *later,
                       struct guard_changes *changes, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    struct map files = {0};
    EACH (file, &later->files)
        map_put(&scratch, &files, file->mount->path, file);
    EACH (mount, &later->plan->mounts) {
        const struct mount *old = mount_at(running, mount->path);
        struct guarded_file *file = map_get(&files, mount->path);
        if (!mount->is_guard || (old && is_same(old, mount)))
            continue;
        /* A newer copy can lie over the old one. */
        if (!file || mount->link || (old && (old->link || !old->copy_of || !mount->copy_of))) {
            if (changes->is_lenient && mount->access != ACCESS_HIDDEN)
                continue;
            return refuse(running, mount, error);
        }
        file->is_due = true;
        if (!changes->added || !mount->is_pin)
            changes->added = mount->path;
    }
    return true;
}

bool guard_changes_find(const struct plan *running, struct guarded *later,
                        struct guard_changes *changes, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct workspace *workspace = &running->settings->workspace;
    EACH (mount, &running->mounts) {
        struct stat status;
        if (!mount->is_guard || mount_at(later->plan, mount->path))
            continue;
        if (!mount->is_pin && !changes->is_lenient &&
            lstat(path_rebase(&scratch, mount->path, workspace->inside, workspace->files),
                  &status) == 0)
            return refuse(running, mount, error);
        changes->dropped = mount->path;
    }
    return find_added(running, later, changes, error);
}

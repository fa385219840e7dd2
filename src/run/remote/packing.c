#include "run/remote/packing.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/settings/workspace_paths.h"
#include "workspace/task/task_base.h"
#include "workspace/task/task_kinds.h"
#include "workspace/tracked.h"

#include <fcntl.h>
#include <string.h>

struct packing_walk {
    struct packing *packing;
    struct tracked *tracked; /* NULL unless it is the workspace */
    bool keeps_history;
};

static enum omission look(void *context, int parent, const struct item *item)
{
    struct packing_walk *walk = context;
    struct packing *packing = walk->packing;
    const char *name = path_name(item->path);
    if (strlen(item->path) > PARCEL_MAX_PATH / 2)
        return OMIT_TOO_DEEP;
    if (!walk->tracked)
        return OMIT_NOTHING;
    if (listing_in_vcs(item->path)) {
        if (!walk->keeps_history && (text_equal(name, "objects") || text_equal(name, "index")))
            map_add(packing->arena, &packing->staying, item->path);
        return text_ends_with(name, ".lock") ? OMIT_GENERATED : OMIT_NOTHING;
    }
    enum folder_kind kind =
        S_ISDIR(item->mode) ? task_kinds_of_folder(parent, item->path) : FOLDER_PLAIN;
    if (!kind || tracked_holds(packing->arena, walk->tracked, item->path))
        return OMIT_NOTHING;
    map_add(packing->arena, &packing->staying, item->path);
    return kind == FOLDER_CACHE ? OMIT_GENERATED : OMIT_NOTHING;
}

bool packing_list(struct arena *arena, const struct plan *plan, const char *folder,
                  const char *inside, struct packing *packing, struct error *error)
{
    const struct workspace *workspace = &plan->settings->workspace;
    int root = file_open_no_links(AT_FDCWD, folder, O_PATH | O_DIRECTORY);
    *packing = (struct packing){.arena = arena, .files = safe_path_start(root)};
    struct packing_walk walk = {packing, .keeps_history = workspace_is_copy(workspace)};
    struct file_tree tree = {root, {0}, look, &walk};
    struct listing all;
    if (text_equal(inside, workspace->inside))
        walk.tracked = tracked_new(arena, workspace->identity, "");
    EACH (mount, &plan->mounts) {
        const char *path = path_below(mount->path, inside);
        if (path && *path && (mount->access == ACCESS_HIDDEN || mount->content))
            map_put(arena, mount->access == ACCESS_HIDDEN ? &tree.hidden : &packing->shown, path,
                    mount);
    }
    if (!file_tree_list(arena, &tree, &all, error))
        return error_wrap(error, "%s", folder);
    EACH (each, &all) {
        enum omission omission = (*each)->omission;
        if (!omission)
            PUSH(arena, &packing->listing, *each);
        else if (omission == OMIT_HIDDEN || omission >= OMIT_TOO_LARGE)
            strings_add(arena, omission == OMIT_HIDDEN ? &packing->hidden : &packing->unreadable,
                        (*each)->path);
    }
    return true;
}

bool packing_put(struct packing *packing, struct parcel *parcel, const char *prefix,
                 struct item *item, struct buffer *bytes, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct mount *shown = map_get(&packing->shown, item->path);
    struct parcel_entry entry = {.kind = S_ISDIR(item->mode)   ? PARCEL_FOLDER
                                         : S_ISLNK(item->mode) ? PARCEL_LINK
                                                               : PARCEL_FILE,
                                 .path = path_join(&scratch, prefix, item->path),
                                 .target = item->target,
                                 .mode = item->mode,
                                 .mtime_ns = LARGER(item->mtime_ns, 0L),
                                 .stays = map_get(&packing->staying, item->path)};
    bool is_read = S_ISREG(item->mode) && !shown;
    AUTO_CLOSE int fd = is_read ? file_tree_open(&packing->files, item->path) : -1;
    buffer_truncate(bytes, 0);
    if (shown)
        buffer_add_text(bytes, shown->content);
    if (is_read && fd < 0) {
        if (!safe_path_vanished())
            strings_add(packing->arena, &packing->unreadable, item->path);
        item->omission = OMIT_UNREADABLE;
        return true;
    }
    if (is_read && item->size <= TASK_BASE_MOST_KEPT) {
        if (!file_read_fd(fd, TASK_BASE_MOST_KEPT * 2UL, bytes))
            return error_errno(error, "cannot read %s", item->path);
        fd_close(&fd);
    }
    return parcel_put(parcel, &entry, fd, bytes, error);
}

void packing_end(struct packing *packing)
{
    if (!packing->arena)
        return;
    safe_path_end(&packing->files);
    fd_close(&packing->files.root);
}

#include "front/disk/stored.h"

#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "base/stalled.h"
#include "base/state.h"
#include "base/whereabouts.h"
#include "run/audit/audit_reader.h"
#include "run/warm/warm_list.h"
#include "workspace/activity.h"
#include "workspace/moved.h"
#include "workspace/task/task_changes.h"

#include <fcntl.h>
#include <fts.h>
#include <sys/file.h>

enum { BLOCK_BYTES = 512 };

const char *stored_presence_name(enum presence presence)
{
    static const char *const names[] = {
        [PRESENCE_PRESENT] = "present",         [PRESENCE_GONE] = "gone",
        [PRESENCE_IN_USE] = "in use",           [PRESENCE_MOVED] = "moved",
        [PRESENCE_UNREACHABLE] = "unreachable", [PRESENCE_UNKNOWN] = "unknown"};
    return names[presence];
}

uint64_t stored_size(const char *path)
{
    AUTO_ARENA struct arena arena = {0};
    struct map linked = {0};
    uint64_t size = 0;
    FTS *walk = fts_open((char *[]){arena_copy(&arena, path), NULL},
                         FTS_PHYSICAL | FTS_XDEV | FTS_NOCHDIR, NULL);
    if (!walk)
        return 0;
    for (const FTSENT *entry; (entry = fts_read(walk));) {
        const struct stat *status = entry->fts_statp;
        if (entry->fts_info == FTS_F
                ? status->st_nlink == 1 ||
                      map_add(&arena, &linked,
                              arena_format(&arena, "%ju", (uintmax_t)status->st_ino))
                : entry->fts_info == FTS_D || entry->fts_info == FTS_SL)
            size += (uint64_t)status->st_blocks * BLOCK_BYTES;
    }
    fts_close(walk);
    return size;
}

enum { NAMED_WORK = 5 };

struct recalled {
    struct arena *arena;
    struct strings paths;
    struct map seen;
};

static void recall_path(void *context, const struct json *record)
{
    struct recalled *recalled = context;
    const char *path = json_get_text(record, "workspace");
    if (!path || map_get(&recalled->seen, path))
        return;
    path = arena_copy(recalled->arena, path);
    map_add(recalled->arena, &recalled->seen, path);
    strings_add(recalled->arena, &recalled->paths, path);
}

/* Older versions kept no whereabouts, but the log and the record of moves name most workspaces. */
static struct map recall_paths(struct arena *arena)
{
    struct recalled recalled = {.arena = arena, .paths = moved_known_paths(arena)};
    struct error ignored;
    audit_read(0, recall_path, &recalled, &ignored);
    struct map by_id = {0};
    EACH (path, &recalled.paths)
        map_put(arena, &by_id, state_workspace_id(arena, *path), arena_copy(arena, *path));
    return by_id;
}

static bool is_in_use(struct arena *arena, const struct stored_workspace *workspace,
                      const struct warm_list *warm)
{
    EACH (entry, warm)
        if (text_equal(entry->workspace, workspace->path))
            return true;
    pid_t launcher;
    activity_read(arena, workspace->path, 0, &launcher);
    AUTO_CLOSE int checkpoints =
        open(path_join(arena, workspace->folder, "checkpoints"), O_RDONLY | O_CLOEXEC);
    return launcher || (checkpoints >= 0 && flock(checkpoints, LOCK_EX | LOCK_NB) < 0);
}

/* `mount` is NULL where it is not known. Then only a parent folder that is left shows that the
 * disk is there. */
static enum presence find_presence(struct arena *arena, const char *path, const char *mount)
{
    struct stat status;
    if (!path)
        return PRESENCE_UNKNOWN;
    if (stalled_on_way(path))
        return PRESENCE_UNREACHABLE;
    if (lstat(path, &status) == 0)
        return PRESENCE_PRESENT;
    if ((errno != ENOENT && errno != ENOTDIR) ||
        !(mount ? whereabouts_is_mount_point(mount) : access(path_parent(arena, path), F_OK) == 0))
        return PRESENCE_UNREACHABLE;
    return moved_is_renamed(path) ? PRESENCE_MOVED : PRESENCE_GONE;
}

static time_t find_last_use(struct arena *arena, const char *folder)
{
    static const char *const changing[] = {"activity", "checkpoints", "domains.json", "trust.json",
                                           "whereabouts"};
    time_t last = 0;
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(changing); i++)
        if (lstat(path_join(arena, folder, changing[i]), &status) == 0)
            last = LARGER(last, status.st_mtime);
    return last || lstat(folder, &status) < 0 ? last : status.st_mtime;
}

bool stored_list(struct arena *arena, struct stored_workspaces *list, struct error *error)
{
    struct strings folders =
        dirents_paths(arena, path_join(arena, state_folder(arena), "workspaces"), DT_DIR);
    struct warm_list warm = {0};
    if (folders.count && !warm_list_read(arena, LISTED_SANDBOXES, &warm, error))
        return false;
    strings_sort(&folders);
    struct map recalled = {0};
    bool has_recalled = false;
    *list = (struct stored_workspaces){0};
    EACH (folder, &folders) {
        struct whereabouts noted = whereabouts_read(arena, *folder);
        if (!noted.workspace && !has_recalled)
            recalled = recall_paths(arena);
        has_recalled |= !noted.workspace;
        struct stored_workspace each = {
            .folder = *folder,
            .path = noted.workspace ? noted.workspace : map_get(&recalled, path_name(*folder)),
            .last_used = find_last_use(arena, *folder)};
        each.presence = find_presence(arena, each.path, noted.mount);
        if (each.presence == PRESENCE_GONE && is_in_use(arena, &each, &warm))
            each.presence = PRESENCE_IN_USE;
        PUSH(arena, list, each);
    }
    return true;
}

/* The home goes first. It is what can fail, and the next try needs the whereabouts. */
bool stored_remove(const struct stored_workspace *workspace, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    if (!file_remove_tree(AT_FDCWD, path_join(&arena, workspace->folder, "home"), error) ||
        !file_remove_tree(AT_FDCWD, workspace->folder, error))
        return error_wrap(error, "in %s", workspace->folder);
    moved_forget(workspace->path);
    return true;
}

bool stored_keeps_tasks(const char *folder, const char *workspace, bool dry_run)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings names = task_names(&arena, folder);
    bool keeps = false;
    EACH (name, &names) {
        struct task task = {.name = *name, .project = workspace ?: "/"};
        task.folder = arena_format(&arena, "%s/tasks/%s", folder, *name);
        task.files = path_join(&arena, task.folder, "files");
        struct error error;
        const char *work = task_changes_unapplied(&arena, &task, NAMED_WORK);
        if (work)
            event_warning("kept the task %s, which has work that was not applied: %s; `qodersbx "
                          "task drop %s --workspace %s` removes it",
                          *name, work, *name, text_quote(&arena, task.project));
        else if (!dry_run && !task_remove(&task, &error))
            event_warning("kept the task %s: %s", *name, work = error.text);
        keeps |= work != NULL;
    }
    return keeps;
}

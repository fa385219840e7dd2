#include "workspace/restore.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "workspace/activity.h"
#include "workspace/attributes.h"
#include "workspace/content.h"
#include "workspace/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>

/* The same for all names of one saved file; NULL if it had only one. */
static const char *link_key(struct arena *arena, const struct item *saved)
{
    if (!saved || !listing_has_content(saved) || !saved->hard_linked)
        return NULL;
    return arena_format(arena, "%" PRIu64 " %" PRId64 " %" PRIu64, saved->inode, saved->ctime_ns,
                        saved->extent.checksum);
}

static bool is_in_place(struct checkpoint_work *work, const struct comparison *comparison,
                        const struct item *saved)
{
    const struct item *present = listing_find(&comparison->inventory.listing, saved->path);
    return present && attributes_same(saved, present) && content_same(work, saved, present);
}

/* Files that had one inode get one again: that of a name still in place, or else of the first. */
static void plan_hard_links(struct checkpoint_work *work, const struct comparison *comparison,
                            const struct changes *changes)
{
    AUTO_ARENA struct arena arena = {0};
    struct map first = {0};
    EACH (item, &comparison->checkpoint.listing) {
        const char *key = link_key(&arena, *item);
        if (key && !map_get(&first, key) && is_in_place(work, comparison, *item))
            map_put(&arena, &first, key, (void *)(*item)->path);
    }
    EACH (change, changes) {
        const char *key = link_key(&arena, change->wanted);
        if (key && !(change->same_as = map_get(&first, key)))
            map_put(&arena, &first, key, (void *)change->wanted->path);
    }
}

struct changes restore_list(struct arena *arena, struct checkpoint_work *work,
                            const struct comparison *comparison)
{
    struct changes changes = {0};
    /* A file that replaces another gets the present time: with an older one, a build tool would go
     * on using what it made from the other. */
    EACH (each, &comparison->differences)
        if (!each->exception)
            PUSH(arena, &changes,
                 (struct change){each->saved, each->present, .keeps_time = !each->present});
    plan_hard_links(work, comparison, &changes);
    EACH (rewrite, &comparison->rewrites)
        PUSH(arena, &changes, *rewrite);
    return changes;
}

uint64_t restore_size(const struct changes *changes)
{
    uint64_t bytes = 0;
    EACH (change, changes)
        bytes += change->wanted && !change->same_as ? listing_held(change->wanted) : 0;
    return bytes;
}

static bool fill(void *work, const struct item *item, int fd, struct error *error)
{
    return content_fetch(work, item, fd, NULL, error) ||
           (!error->code && error_hint(error, "name the other paths to restore them, or another "
                                              "checkpoint with --to"));
}

static void show_progress(void *work, size_t done, size_t total)
{
    checkpoint_work_progress(work, "restoring", done, total);
}

static enum apply_result apply(struct checkpoint_work *work, const struct changes *changes,
                               struct error *error)
{
    const struct apply_source source = {.context = work, .fill = fill, .progress = show_progress};
    return apply_changes(work->files.root, changes, &source, store_journal(&work->store), error);
}

/* For when the result fits, but not beside the files that it replaces. Those are saved, so they
 * can go first. */
static enum apply_result apply_in_two_steps(struct checkpoint_work *work, struct changes *changes,
                                            struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct changes removals = {0};
    struct statvfs disk;
    uint64_t space = fstatvfs(work->files.root, &disk) == 0 ? disk.f_bavail * disk.f_frsize : 0;
    EACH (change, changes) {
        const struct item *present = change->present;
        if (present && S_ISREG(present->mode) && present->size && !present->hard_linked &&
            !change->text) {
            PUSH(&arena, &removals, (struct change){.present = present});
            space += listing_held(present) + disk.f_frsize - 1;
        }
    }
    if (!removals.count || space < restore_size(changes))
        return APPLY_NOTHING_CHANGED;
    EACH (change, changes)
        if (change->wanted && listing_has_content(change->wanted) && !change->text &&
            !fill(work, change->wanted, -1, error))
            return APPLY_NOTHING_CHANGED;
    enum apply_result result = apply(work, &removals, error);
    if (result != APPLY_DONE)
        return result;
    size_t left = 0;
    const struct change *removed = removals.items;
    EACH (change, changes) {
        if (change->present && change->present == removed->present) {
            change->present = NULL;
            removed++;
        }
        if (change->present || change->wanted)
            changes->items[left++] = *change;
    }
    changes->count = left;
    return apply(work, changes, error) == APPLY_DONE ? APPLY_DONE : APPLY_UNFINISHED;
}

enum apply_result restore_apply(struct checkpoint_work *work, struct changes *changes,
                                struct error *error)
{
    struct activity activity = activity_record(&work->store.arena, work->workspace.files);
    enum apply_result result = apply(work, changes, error);
    if (result == APPLY_NOTHING_CHANGED && store_lacks_space(error->code) &&
        store_release_reserve(&work->store))
        result = apply(work, changes, error);
    if (result == APPLY_NOTHING_CHANGED && store_lacks_space(error->code))
        result = apply_in_two_steps(work, changes, error);
    activity_end(&activity);
    safe_path_forget(&work->files);
    return result;
}

bool restore_recover(struct checkpoint_work *work, struct error *error)
{
    if (!journal_exists(store_journal(&work->store)))
        return true;
    struct activity activity = activity_record(&work->store.arena, work->workspace.files);
    bool recovered = journal_recover(work->files.root, store_journal(&work->store), error);
    activity_end(&activity);
    if (!recovered)
        return error_wrap(error, "cannot take back the unfinished undo");
    return checkpoint_work_plan_again(work, error);
}

bool restore_finish_killed(const char *workspace, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *journal =
        path_join(&arena, state_workspace_folder(&arena, workspace), "checkpoints/journal");
    if (!journal_exists(journal))
        return true;
    AUTO_STORE struct store store;
    if (!store_open(&store, workspace, STORE_WRITE, error))
        return false;
    if (!journal_exists(journal) || store_unfinished_undo(&store).target)
        return true;
    AUTO_CLOSE int root = file_open_no_links(AT_FDCWD, workspace, O_PATH | O_DIRECTORY);
    bool was_committed = access(journal, F_OK) < 0;
    if (!journal_recover(root, journal, error))
        return error_wrap(error, "cannot finish an apply that was killed");
    event_warning("an apply was killed; %s",
                  was_committed ? "it is now finished" : "the project is as it was before");
    return true;
}

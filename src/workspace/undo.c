#include "workspace/undo.h"

#include "workspace/baseline.h"
#include "workspace/content.h"
#include "workspace/history.h"
#include "workspace/restore.h"
#include "workspace/save.h"
#include "workspace/writers.h"

#include <inttypes.h>
#include <sys/statvfs.h>

/* After `chmod -R 0`, the present state can be saved only by opening it up, a level at a time.
 * `locked` gets what was opened, with the modes that it had, and so does the inventory. */
static bool unlock(struct arena *arena, struct checkpoint_work *work, struct comparison *comparison,
                   struct listing *locked, struct error *error)
{
    for (;;) {
        size_t before = locked->count;
        EACH (difference, &comparison->differences) {
            const struct item *item = difference->present;
            if (!compare_can_unlock(difference) ||
                !safe_path_set_mode(&work->files, item->path,
                                    item->mode |
                                        (S_ISDIR(item->mode) ? S_IRUSR | S_IXUSR : S_IRUSR)))
                continue;
            struct item *copy = arena_alloc(arena, sizeof *copy);
            *copy = (struct item){.path = arena_copy(arena, item->path), .mode = item->mode};
            PUSH(arena, locked, copy);
        }
        if (locked->count == before)
            break;
        if (!checkpoint_work_plan_again(work, error) ||
            !inventory_workspace(work, &comparison->checkpoint.listing, &comparison->inventory,
                                 error))
            return false;
        compare_again(work, comparison);
    }
    EACH (each, locked) {
        struct item *item = listing_find(&comparison->inventory.listing, (*each)->path);
        if (item && (item->mode & S_IFMT) == ((*each)->mode & S_IFMT))
            item->mode = (*each)->mode;
    }
    return true;
}

/* All of them, or with a `target` those that it has with that same mode, which a restore passes
 * over. */
static void lock_again(const struct checkpoint_work *work, const struct listing *locked,
                       const struct listing *target)
{
    for (size_t i = locked->count; i--;) {
        const struct item *item = locked->items[i];
        const struct item *saved = target ? listing_find(target, item->path) : NULL;
        if (!saved || saved->mode == item->mode)
            safe_path_set_mode(&work->files, item->path, item->mode);
    }
}

static bool is_our_output(struct checkpoint_work *work, const struct item *item,
                          const struct stat *output)
{
    struct stat status;
    return item && S_ISREG(item->mode) && item->inode == output->st_ino &&
           safe_path_examine(&work->files, item->path, &status) && status.st_dev == output->st_dev;
}

void undo_protect(struct checkpoint_work *work, struct comparison *comparison,
                  const struct undo *undo)
{
    EACH (each, &comparison->differences)
        for (size_t i = 0; i < COUNT_OF(undo->outputs); i++)
            if (is_our_output(work, each->present, &undo->outputs[i]))
                compare_except(comparison, each, EXCEPT_OUTPUT, each->present);
    EACH (path, &undo->kept) {
        struct difference *difference = compare_find(comparison, *path);
        if (difference)
            compare_except(comparison, difference, EXCEPT_LATER_WORK, compare_item(difference));
    }
    history_protect(work, comparison);
}

bool undo_check(struct arena *arena, struct checkpoint_work *work,
                const struct comparison *comparison, struct undo *undo, struct error *error)
{
    undo->changes = restore_list(arena, work, comparison);
    if (writers_check(&work->files, &comparison->inventory.listing, &undo->changes,
                      undo->has_running || undo->has_gvisor, error))
        return true;
    if (undo->has_gvisor)
        error_append(error, "gVisor keeps open the files that it has written");
    return error_hint(error, "nothing was changed; end it first (`qodersbx stop` ends what runs in "
                             "a warm sandbox), or name other paths to undo");
}

/* Whether the state folder's disk can take all that is new, and the restored files too. */
static bool has_plenty_of_space(const struct checkpoint_work *work, const struct listing *present,
                                const struct changes *changes)
{
    uint64_t bytes = restore_size(changes);
    EACH (item, present)
        bytes += (*item)->stored || (*item)->omission ? 0 : listing_cost(*item);
    struct statvfs disk;
    return fstatvfs(work->store.folder, &disk) < 0 || bytes < disk.f_bavail * disk.f_frsize / 2;
}

/* Leaves out the new files that undo will not touch. */
static void save_only_what_changes(const struct listing *present, const struct changes *changes)
{
    EACH (item, present)
        if (!(*item)->stored && listing_has_content(*item))
            (*item)->omission = OMIT_NO_SPACE;
    EACH (change, changes)
        if (change->present && change->present->omission == OMIT_NO_SPACE)
            listing_find(present, change->present->path)->omission = OMIT_NOTHING;
}

static bool save_present(struct checkpoint_work *work, struct inventory *inventory,
                         const struct changes *changes, struct save *save, struct error *error)
{
    enum likeness likeness = save_match(work, inventory);
    /* What is about to be overwritten must not rest on a damaged copy. */
    EACH (change, changes) {
        const struct item *item = change->present;
        if (item && item->stored && listing_has_content(item) &&
            !content_fetch(work, item, -1, NULL, error)) {
            listing_find(&inventory->listing, item->path)->stored = false;
            likeness = UNLIKE;
        }
    }
    if (has_plenty_of_space(work, &inventory->listing, changes)) {
        if (save_inventory(work, inventory, likeness, save, error))
            return true;
        if (!store_lacks_space(error->code))
            return false;
    }
    store_release_reserve(&work->store);
    save_only_what_changes(&inventory->listing, changes);
    save->disk_is_full = true;
    return save_inventory(work, inventory, likeness, save, error);
}

/* All that comes before the first change. */
static bool prepare(struct arena *arena, struct checkpoint_work *work,
                    struct comparison *comparison, struct undo *undo, struct undo_record *record,
                    struct error *error)
{
    uint64_t target = comparison->checkpoint.number;
    struct save save = {.reason = arena_format(arena, "before undo to %" PRIu64, target),
                        .spared = target};
    if (!save_present(work, &comparison->inventory, &undo->changes, &save, error))
        return error_wrap(error, "nothing was changed, since what undo would replace or remove "
                                 "cannot be saved first");
    bool all_saved = true; /* else saving found a file gone, too large or unreadable */
    EACH (change, &undo->changes)
        all_saved &= !change->present || (change->present->mode && !change->present->omission);
    if (!all_saved) {
        compare_again(work, comparison);
        undo_protect(work, comparison, undo);
        undo->changes = restore_list(arena, work, comparison);
    }
    undo->saved = save.number;
    record->target = target;
    record->saved = undo->saved_first ? undo->saved_first : save.number;
    record->last = save.number;
    return store_note_undo(&work->store, record, error) ||
           (store_release_reserve(&work->store) && store_note_undo(&work->store, record, error));
}

static bool finish(struct checkpoint_work *work, enum apply_result result, const struct undo *undo,
                   struct undo_record *record, struct error *error)
{
    if (result == APPLY_DONE || (result == APPLY_NOTHING_CHANGED && !undo->saved_first))
        store_end_undo(&work->store, record);
    if (result == APPLY_NOTHING_CHANGED)
        return error_hint(error, "nothing was changed; mend that and run undo again");
    return result == APPLY_DONE ||
           error_hint(error,
                      "mend that and run the same undo again to finish; checkpoint %" PRIu64
                      " holds the state before it",
                      undo->saved);
}

bool undo_comparison(struct arena *arena, struct checkpoint_work *work,
                     struct comparison *comparison, struct undo *undo, struct error *error)
{
    struct undo_record unfinished = store_unfinished_undo(&work->store);
    struct undo_record record = {.paths = baseline_sum_paths(comparison)};
    struct listing locked = {0};
    undo->saved_first = unfinished.saved;
    bool ready = unlock(arena, work, comparison, &locked, error);
    if (ready && locked.count) {
        compare_again(work, comparison);
        undo_protect(work, comparison, undo);
    }
    ready = ready && undo_check(arena, work, comparison, undo, error);
    if (!ready || !undo->changes.count || !prepare(arena, work, comparison, undo, &record, error)) {
        lock_again(work, &locked, NULL);
        if (!ready || undo->changes.count)
            return false;
        /* An undo that was killed at its very end has nothing left to do. */
        if (unfinished.target == comparison->checkpoint.number && unfinished.paths == record.paths)
            undo->saved = unfinished.last;
        if (unfinished.target)
            store_end_undo(&work->store, &unfinished);
        return true;
    }
    enum apply_result result = restore_apply(work, &undo->changes, error);
    lock_again(work, &locked, result == APPLY_DONE ? &comparison->checkpoint.listing : NULL);
    return finish(work, result, undo, &record, error);
}

#include "workspace/restore.h"

#include "base/path.h"
#include "workspace/activity.h"
#include "workspace/attributes.h"
#include "workspace/content.h"
#include "workspace/journal.h"
#include "workspace/reserve.h"

#include <stdlib.h>
#include <sys/statvfs.h>

static const char *journal_file(struct checkpoint_work *site)
{
    return path_join(&site->store.arena, site->store.path, "journal");
}

static int by_inode(const void *a, const void *b)
{
    uint64_t first = (*(struct item *const *)a)->inode;
    uint64_t second = (*(struct item *const *)b)->inode;
    return first == second ? listing_order_items(a, b) : first < second ? -1 : 1;
}

static bool are_twins(const struct item *a, const struct item *b)
{
    return a->inode == b->inode && a->ctime_ns == b->ctime_ns &&
           a->extent.checksum == b->extent.checksum;
}

static bool is_in_place(struct checkpoint_work *site, const struct comparison *comparison,
                        const struct item *saved)
{
    const struct item *present = listing_find(&comparison->survey.listing, saved->path);
    return present && attributes_same(saved, present) && content_same(site, saved, present);
}

/* Files that had one inode get one again: that of a name still in place, or else of the first. */
static void link_twins(struct checkpoint_work *site, const struct comparison *comparison,
                       struct change *const *changes)
{
    AUTO_ARENA struct arena arena = {0};
    struct listing linked = {0};
    EACH (item, &comparison->checkpoint.listing)
        if (listing_has_content(*item) && (*item)->hard_linked)
            PUSH(&arena, &linked, *item);
    if (linked.count)
        qsort(linked.items, linked.count, sizeof(struct item *), by_inode);
    for (size_t start = 0, end = 0; start < linked.count; start = end) {
        const char *first = NULL;
        for (; end < linked.count && are_twins(linked.items[start], linked.items[end]); end++)
            if (!first && is_in_place(site, comparison, linked.items[end]))
                first = linked.items[end]->path;
        for (size_t i = start; i < end; i++) {
            const struct difference *own = compare_find(comparison, linked.items[i]->path);
            struct change *change = own ? changes[own - comparison->differences.items] : NULL;
            if (change)
                change->same_as = first;
            if (change && !first)
                first = linked.items[i]->path;
        }
    }
}

struct changes restore_list(struct arena *arena, struct checkpoint_work *site,
                            const struct comparison *comparison)
{
    const struct differences *differences = &comparison->differences;
    size_t most = differences->count + comparison->rewrites.count + 1;
    struct changes changes = {.items = arena_alloc(arena, most * sizeof(struct change)),
                              .capacity = most};
    struct change **by_difference = arena_alloc(arena, most * sizeof(struct change *));
    EACH (each, differences) {
        if (each->exception)
            continue;
        by_difference[each - differences->items] = &changes.items[changes.count];
        /* A file that replaces another gets the present time: with an older one, a build tool
         * would go on using what it made from the other. */
        changes.items[changes.count++] = (struct change){
            .wanted = each->saved, .present = each->present, .keeps_time = !each->present};
    }
    link_twins(site, comparison, by_difference);
    EACH (rewrite, &comparison->rewrites)
        changes.items[changes.count++] = *rewrite;
    return changes;
}

uint64_t restore_size(const struct changes *changes)
{
    uint64_t bytes = 0;
    EACH (change, changes)
        bytes += change->wanted && !change->same_as ? listing_held(change->wanted) : 0;
    return bytes;
}

static bool fill(void *site, const struct item *item, int fd, struct error *error)
{
    return content_fetch(site, item, fd, NULL, error) ||
           (!error->code && error_hint(error, "name the other paths to restore them, or another "
                                              "checkpoint with --to"));
}

static void show_progress(void *site, size_t done, size_t total)
{
    checkpoint_work_progress(site, "restoring", done, total);
}

static enum apply_result apply(struct checkpoint_work *site, const struct changes *changes,
                               struct error *error)
{
    const struct apply_source source = {.context = site, .fill = fill, .progress = show_progress};
    return apply_changes(site->reach.root, changes, &source, journal_file(site), error);
}

/* For when the result fits, but not beside the files that it replaces. Those are saved, so they
 * can go first. */
static enum apply_result apply_in_two_steps(struct checkpoint_work *site,
                                            const struct changes *changes, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct changes removals = {0};
    struct statvfs disk;
    uint64_t room = fstatvfs(site->reach.root, &disk) == 0 ? disk.f_bavail * disk.f_frsize : 0;
    EACH (change, changes) {
        const struct item *present = change->present;
        if (present && S_ISREG(present->mode) && present->size && !present->hard_linked &&
            !change->text) {
            PUSH(&arena, &removals, (struct change){.present = present});
            room += listing_held(present) + disk.f_frsize - 1;
        }
    }
    if (!removals.count || room < restore_size(changes))
        return APPLY_NOTHING_CHANGED;
    EACH (change, changes)
        if (change->wanted && listing_has_content(change->wanted) && !change->text &&
            !fill(site, change->wanted, -1, error))
            return APPLY_NOTHING_CHANGED;
    enum apply_result result = apply(site, &removals, error);
    if (result != APPLY_DONE)
        return result;
    struct changes rest = {0};
    const struct change *removed = removals.items;
    EACH (change, changes) {
        struct change copy = *change;
        if (copy.present && copy.present == removed->present) {
            copy.present = NULL;
            removed++;
        }
        if (copy.present || copy.wanted)
            PUSH(&arena, &rest, copy);
    }
    if (apply(site, &rest, error) != APPLY_DONE)
        return APPLY_UNFINISHED;
    const struct change *done = rest.items;
    EACH (change, changes)
        if (change->wanted) {
            while (done->wanted != change->wanted)
                done++;
            change->shortfall = done->shortfall;
        }
    return APPLY_DONE;
}

enum apply_result restore_apply(struct checkpoint_work *site, const struct changes *changes,
                                struct error *error)
{
    struct activity activity =
        activity_record(&site->store.arena, site->plan->settings->workspace.identity);
    enum apply_result result = apply(site, changes, error);
    if (result == APPLY_NOTHING_CHANGED && reserve_is_lacking(error) &&
        reserve_release(&site->store))
        result = apply(site, changes, error);
    if (result == APPLY_NOTHING_CHANGED && reserve_is_lacking(error))
        result = apply_in_two_steps(site, changes, error);
    activity_end(&activity);
    safe_path_forget(&site->reach);
    return result;
}

bool restore_recover(struct checkpoint_work *site, struct error *error)
{
    bool found;
    struct activity activity =
        activity_record(&site->store.arena, site->plan->settings->workspace.identity);
    bool recovered = journal_recover(site->reach.root, journal_file(site), &found, error);
    activity_end(&activity);
    if (!recovered)
        return error_wrap(error, "cannot take back the unfinished undo");
    return !found || checkpoint_work_plan_again(site, error);
}

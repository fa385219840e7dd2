#include "workspace/baseline.h"

#include "base/path.h"
#include "formats/gitindex.h"
#include "workspace/content.h"

#include <inttypes.h>
#include <string.h>

uint64_t baseline_sum_paths(const struct comparison *comparison)
{
    uint64_t sum = 0;
    EACH (path, &comparison->paths)
        sum += checksum_add(0, *path, strlen(*path));
    return sum;
}

/* Whether the checkpoint holds something that the inventory did not look at. */
static bool is_beyond_inventory(const struct comparison *comparison)
{
    EACH (item, &comparison->inventory.listing) {
        const struct item *saved =
            (*item)->omission ? listing_find(&comparison->checkpoint.listing, (*item)->path) : NULL;
        if (saved && !saved->omission)
            return true;
    }
    return !comparison->inventory.listing.count;
}

/* With `roughly`, the inventory that was made for another checkpoint may serve. */
static bool compare_with(struct checkpoint_work *work, uint64_t number, bool roughly,
                         struct comparison *comparison, struct error *error)
{
    arena_free(&comparison->arena);
    comparison->differences = (struct differences){0};
    if (!checkpoint_work_load(&comparison->arena, work, number, &comparison->checkpoint, error))
        return false;
    if ((!roughly || is_beyond_inventory(comparison)) &&
        !inventory_workspace(work, &comparison->checkpoint.listing, &comparison->inventory, error))
        return false;
    compare_again(work, comparison);
    return true;
}

/* Even `git status` writes the index anew. */
static bool is_refreshed_index(struct checkpoint_work *work, const struct difference *difference)
{
    const struct item *saved = difference->saved;
    if (!saved || !difference->present || !S_ISREG(saved->mode) ||
        !text_equal(path_name(saved->path), "index") || !strstr(saved->path, ".git/"))
        return false;
    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer now = {0};
    return content_read(work, difference->present, false, 2 * saved->size, &now) &&
           content_read(work, saved, true, saved->size, &before) &&
           gitindex_stage_the_same(&before, &now);
}

/* A new file that undo must leave would otherwise make every checkpoint differ for good. */
static bool has_a_way_back(struct checkpoint_work *work, const struct comparison *comparison)
{
    EACH (difference, &comparison->differences)
        if (difference->saved ? !is_refreshed_index(work, difference)
                              : !difference->exception || compare_can_unlock(difference))
            return !comparison->checkpoint.half_undone;
    return false;
}

/* Someone who restores one path after another means the same checkpoint each time, not the one that
 * the last undo saved. Returns that checkpoint, or 0. */
static uint64_t continued_target(const struct checkpoint_work *work,
                                 const struct comparison *comparison)
{
    struct undo_record latest = store_latest_undo(&work->store);
    bool continues = comparison->paths.count && latest.last == store_newest(&work->store) &&
                     latest.paths != baseline_sum_paths(comparison);
    return continues && !store_is_foreign(&work->store, latest.target) ? latest.target : 0;
}

static bool choose_newest_that_differs(struct checkpoint_work *work, struct comparison *comparison,
                                       struct error *error)
{
    uint64_t first = 0;
    size_t tried = 0;
    EACH (candidate, &work->store.checkpoints) {
        if (store_is_foreign(&work->store, *candidate))
            continue;
        bool roughly = tried++;
        first = first ? first : *candidate;
        if (!compare_with(work, *candidate, roughly, comparison, error) ||
            (roughly && has_a_way_back(work, comparison) &&
             !compare_with(work, *candidate, false, comparison, error)))
            return error_hint(error, "name another one from `qodersbx checkpoint --list`");
        if (has_a_way_back(work, comparison))
            return true;
    }
    if (!first)
        return error_set(error,
                         "the checkpoints of %s were taken of another folder that was once at this "
                         "path; to restore one here all the same: qodersbx undo --to %" PRIu64,
                         work->workspace.identity, store_newest(&work->store));
    return tried == 1 || compare_with(work, first, false, comparison, error);
}

bool baseline_choose(struct checkpoint_work *work, const char *id, struct comparison *comparison,
                     struct error *error)
{
    if (!work->store.checkpoints.count)
        return error_set(error,
                         "%s has no checkpoint; `qodersbx checkpoint` takes one; if the project "
                         "was moved here, `qodersbx checkpoint --from OLD_PATH` fetches its own",
                         work->workspace.identity);
    struct undo_record unfinished = store_unfinished_undo(&work->store);
    uint64_t number = unfinished.paths == baseline_sum_paths(comparison) ? unfinished.target : 0;
    if (id && !store_find(&work->store, id, &number, error))
        return false;
    if (number)
        return compare_with(work, number, false, comparison, error);
    number = continued_target(work, comparison);
    return (number && compare_with(work, number, false, comparison, error) &&
            has_a_way_back(work, comparison)) ||
           choose_newest_that_differs(work, comparison, error);
}

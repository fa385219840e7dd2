#include "workspace/checkpoint.h"

#include "base/event.h"
#include "base/line.h"
#include "base/path.h"
#include "policy/settings/workspace_paths.h"
#include "workspace/baseline.h"
#include "workspace/moved.h"
#include "workspace/save.h"

#include <inttypes.h>
#include <string.h>

enum { NAMED_IN_A_RUN = 5 };

/* Names up to `limit` unprotected items that `known` does not leave out too. */
static void name_omissions(struct arena *arena, const struct plan *plan,
                           const struct listing *listing, const struct listing *known, size_t limit,
                           struct checkpoint_taken *taken)
{
    size_t count = 0;
    EACH (each, listing) {
        const struct item *item = *each;
        if (omit_is_a_loss(item))
            strings_add(arena, &taken->left_out,
                        path_join(arena, plan->settings->workspace.files, item->path));
        else if (item->omission != OMIT_DEAD_MOUNT)
            continue;
        const struct item *old = listing_find(known, item->path);
        if ((!old || old->omission < OMIT_TOO_LARGE) && count++ < limit)
            event_warning("not in the checkpoint: %s %s", line_printable(arena, item->path),
                          omit_explain(item));
    }
    if (count > limit)
        event_warning("not in the checkpoint: %zu more, which `qodersbx checkpoint` names",
                      count - limit);
}

bool checkpoint_take_for(struct arena *arena, const struct plan *plan,
                         const struct checkpoint_request *request, struct checkpoint_taken *taken,
                         struct error *error)
{
    *taken = (struct checkpoint_taken){0};
    AUTO_ARENA struct arena scratch = {0};
    AUTO_CHECKPOINT_WORK struct checkpoint_work *work =
        checkpoint_work_open(plan, STORE_WRITE, error);
    AUTO_INVENTORY struct inventory inventory = {0};
    const struct listing none = {0};
    struct save save = {.reason = arena_format(&scratch, "%.1000s", request->reason),
                        .by_hand = request->by_hand,
                        .is_named = request->is_named,
                        .opens_session = request->opens_session};
    if (work) {
        work->targets = targets_from(&scratch, work->workspace.files, &request->targets);
        work->saves_large = request->saves_large;
    }
    if (!work || !inventory_workspace(work, &none, &inventory, error) ||
        !save_inventory(work, &inventory, save_match(work, &inventory), &save, error))
        return error_wrap(error, "cannot take a checkpoint");
    if (!workspace_is_copy(&work->workspace))
        moved_note(work->workspace.identity);
    store_hold_reserve(&work->store);
    taken->id = arena_format(arena, "%" PRIu64, save.number);
    taken->is_new = save.is_new;
    name_omissions(arena, plan, &inventory.listing, save.by_hand ? &none : &work->newest.listing,
                   save.by_hand ? SIZE_MAX : NAMED_IN_A_RUN, taken);
    return true;
}

bool checkpoint_take(struct arena *arena, const struct plan *plan, const char *reason,
                     struct checkpoint_taken *taken, struct error *error)
{
    const struct checkpoint_request request = {.reason = reason, .opens_session = true};
    return checkpoint_take_for(arena, plan, &request, taken, error);
}

bool checkpoint_covers(const struct plan *plan, const struct checkpoint_taken *taken,
                       const char *path)
{
    if (!taken->id || !path_within(path, plan->settings->workspace.files))
        return false;
    AUTO_ARENA struct arena arena = {0};
    const char *folder = path; /* a pattern may match anything in the folder before it */
    while (strpbrk(path_below(folder, plan->settings->workspace.files), "*?["))
        folder = path_parent(&arena, folder);
    EACH (missing, &taken->left_out)
        if (path_within(*missing, folder) || path_within(folder, *missing))
            return false;
    return true;
}

const char *checkpoint_find_left_out(const struct plan *plan, const struct checkpoint_taken *taken,
                                     const struct strings *targets)
{
    AUTO_ARENA struct arena arena = {0};
    struct targets destroyed = targets_from(&arena, plan->settings->workspace.files, targets);
    EACH (path, &taken->left_out)
        if (targets_affect(&destroyed, path_below(*path, plan->settings->workspace.files)))
            return *path;
    return NULL;
}

bool checkpoint_find_changes(struct arena *arena, const struct plan *plan, const char *id,
                             struct checkpoint_changes *changes, struct error *error)
{
    *changes = (struct checkpoint_changes){0};
    AUTO_CHECKPOINT_WORK struct checkpoint_work *work =
        checkpoint_work_open(plan, STORE_READ, error);
    AUTO_COMPARISON struct comparison comparison = {0};
    if (!work || !baseline_choose(work, id, &comparison, error))
        return false;
    EACH (difference, &comparison.differences) {
        const struct item *item = compare_item(difference);
        if (compare_is_shown(&comparison.differences, difference) && !listing_in_vcs(item->path))
            strings_add(arena, &changes->paths, arena_copy(arena, listing_name(item)));
    }
    const char *first;
    changes->deleted =
        save_count_deleted(&comparison.checkpoint.listing, &comparison.inventory.listing, &first);
    changes->is_default = comparison.checkpoint.number == store_newest(&work->store) &&
                          !store_unfinished_undo(&work->store).target;
    return true;
}

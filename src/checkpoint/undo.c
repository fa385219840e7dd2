#include "checkpoint/undo.h"

#include "checkpoint/content.h"
#include "checkpoint/restore.h"
#include "checkpoint/save.h"

#include <inttypes.h>

/* After `chmod -R 0`, the present state can be saved only by opening it up, a level at a time.
 * `locked` gets what was opened, with the modes that it had, and so does the survey. */
static bool unlock(struct arena *arena, struct site *site, const struct manifest *newest,
                   struct comparison *comparison, struct listing *locked, struct error *error)
{
    for (;;) {
        size_t before = locked->count;
        EACH (difference, &comparison->differences) {
            const struct item *item = difference->present;
            if (!compare_can_unlock(difference) ||
                !reach_set_mode(&site->reach, item->path,
                                item->mode | (S_ISDIR(item->mode) ? S_IRUSR | S_IXUSR : S_IRUSR)))
                continue;
            struct item *copy = arena_alloc(arena, sizeof *copy);
            *copy = (struct item){.path = arena_copy(arena, item->path), .mode = item->mode};
            PUSH(arena, locked, copy);
        }
        if (locked->count == before)
            break;
        if (!site_plan_again(site, error) ||
            !survey_workspace(site, &newest->listing, &comparison->checkpoint.listing,
                              &comparison->survey, error))
            return false;
        compare_again(site, comparison);
    }
    EACH (each, locked) {
        struct item *item = listing_find(&comparison->survey.listing, (*each)->path);
        if (item && (item->mode & S_IFMT) == ((*each)->mode & S_IFMT))
            item->mode = (*each)->mode;
    }
    return true;
}

/* All of them, or with a `target` those that it has with that same mode, which a restore passes
 * over. */
static void lock_again(const struct site *site, const struct listing *locked,
                       const struct listing *target)
{
    for (size_t i = locked->count; i--;) {
        const struct item *item = locked->items[i];
        const struct item *saved = target ? listing_find(target, item->path) : NULL;
        if (!saved || saved->mode == item->mode)
            reach_set_mode(&site->reach, item->path, item->mode);
    }
}

static bool has_work(const struct comparison *comparison)
{
    EACH (difference, &comparison->differences)
        if (!difference->obstacle)
            return true;
    return false;
}

static bool check_needed_copies(struct site *site, const struct differences *differences,
                                struct error *error)
{
    size_t damaged = 0;
    struct error later;
    EACH (each, differences) {
        site_progress(site, "checking the archives", (uint64_t)(each - differences->items),
                      differences->count);
        if (!each->obstacle && each->saved && listing_has_content(each->saved))
            damaged += !content_fetch(site, each->saved, -1, NULL, damaged ? &later : error);
    }
    if (damaged > 1)
        error_append(error, "so are %zu more", damaged - 1);
    return !damaged || error_hint(error, "nothing was changed; name the other paths to restore "
                                         "them, or another checkpoint with --to");
}

static bool save_present(struct site *site, const struct manifest *newest,
                         struct comparison *comparison, struct save *save, struct error *error)
{
    enum likeness likeness = save_match(site, newest, &comparison->survey);
    /* What is about to be overwritten must not rest on a damaged copy. */
    EACH (each, &comparison->differences) {
        struct item *item = each->present;
        if (item && item->stored && listing_has_content(item) &&
            !content_fetch(site, item, -1, NULL, error)) {
            item->stored = false;
            likeness = UNLIKE;
        }
    }
    if (!save_survey(site, newest, &comparison->survey, likeness, save, error))
        return error_wrap(error, "nothing was changed, since the present state cannot be saved");
    compare_again(site, comparison); /* saving may have found more that it cannot read */
    return true;
}

/* All that comes before the first change. */
static bool prepare(struct arena *arena, struct site *site, const struct manifest *newest,
                    struct comparison *comparison, struct undoing *undoing, struct error *error)
{
    uint64_t target = comparison->checkpoint.number;
    bool resumed = comparison->resumes;
    struct save save = {.reason = arena_format(arena, "%s undo to %" PRIu64,
                                               resumed ? "in the middle of" : "before", target),
                        .half_undone = resumed,
                        .spared = target};
    if (!check_needed_copies(site, &comparison->differences, error) ||
        !save_present(site, newest, comparison, &save, error))
        return false;
    undoing->target = target;
    undoing->saved = resumed ? undoing->saved : save.number;
    undoing->last = save.number;
    return store_note_undo(&site->store, undoing, error);
}

bool undo_comparison(struct site *site, const struct manifest *newest,
                     struct comparison *comparison, uint64_t *saved, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct undoing undoing = compare_undoing(site, comparison);
    struct listing locked = {0};
    bool ready = unlock(&arena, site, newest, comparison, &locked, error);
    bool needed = ready && has_work(comparison);
    if (!needed || !prepare(&arena, site, newest, comparison, &undoing, error)) {
        lock_again(site, &locked, NULL);
        if (!ready || needed)
            return false;
        /* An undo that was killed at its very end has nothing left to do. */
        *saved = comparison->resumes ? undoing.saved : 0;
        if (*saved)
            store_end_undo(&site->store, &undoing);
        return true;
    }
    const char *draft = arena_format(&arena, ".qodersbx-undo-%" PRIu64, undoing.saved);
    bool restored = restore_differences(site, comparison, draft, error);
    lock_again(site, &locked, &comparison->checkpoint.listing);
    if (!restored)
        return error_hint(error,
                          "mend that and run the same undo again to finish; checkpoint %" PRIu64
                          " holds the state before it",
                          undoing.saved);
    store_end_undo(&site->store, &undoing);
    *saved = undoing.saved;
    return true;
}

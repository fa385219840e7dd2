#include "workspace/baseline.h"

#include "base/checksum.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/gitindex.h"
#include "workspace/content.h"
#include "workspace/journal.h"

#include <inttypes.h>
#include <string.h>

static bool is_foreign(const struct store *store, uint64_t number)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    struct error ignored;
    return number && store_describe(&arena, store, number, &manifest, &ignored) &&
           manifest.is_foreign;
}

struct undoing baseline_unfinished(const struct checkpoint_work *site)
{
    struct undoing undoing = store_undoing(&site->store);
    return is_foreign(&site->store, undoing.saved) ? (struct undoing){0} : undoing;
}

struct undoing baseline_undoing(const struct checkpoint_work *site,
                                const struct comparison *comparison)
{
    uint64_t paths = 0;
    EACH (path, &comparison->paths)
        paths += checksum_add(0, *path, strlen(*path));
    struct undoing undoing = baseline_unfinished(site);
    return undoing.paths == paths ? undoing : (struct undoing){.paths = paths};
}

/* Whether the checkpoint holds something that the survey did not look at. */
static bool is_beyond_survey(const struct comparison *comparison)
{
    EACH (item, &comparison->survey.listing) {
        const struct item *saved =
            (*item)->omission ? listing_find(&comparison->checkpoint.listing, (*item)->path) : NULL;
        if (saved && !saved->omission)
            return true;
    }
    return !comparison->survey.listing.count;
}

/* With `roughly`, the survey that was made for another checkpoint may serve. */
static bool compare_with(struct checkpoint_work *site, const struct manifest *newest,
                         uint64_t number, bool roughly, struct comparison *comparison,
                         struct error *error)
{
    arena_free(&comparison->arena);
    comparison->differences = (struct differences){0};
    comparison->resumes = baseline_undoing(site, comparison).target == number;
    if (number == newest->number)
        comparison->checkpoint = *newest;
    else if (!store_load(&comparison->arena, &site->store, number, &comparison->checkpoint, error))
        return false;
    if ((!roughly || is_beyond_survey(comparison)) &&
        !inventory_workspace(site, &newest->listing, &comparison->checkpoint.listing,
                             &comparison->survey, error))
        return false;
    compare_again(site, comparison);
    return true;
}

/* Even `git status` writes the index anew. */
static bool is_refreshed_index(struct checkpoint_work *site, const struct difference *difference)
{
    const struct item *saved = difference->saved;
    if (!saved || !difference->present || !S_ISREG(saved->mode) ||
        !text_equal(path_name(saved->path), "index") || !strstr(saved->path, ".git/"))
        return false;
    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer now = {0};
    AUTO_CLOSE int fd = safe_path_file(&site->reach, saved->path);
    struct error error;
    return fd >= 0 && file_read_fd(fd, 2 * saved->size, &now) &&
           content_fetch(site, saved, -1, &before, &error) &&
           gitindex_stage_the_same(&before, &now);
}

static bool is_half_undone(const struct manifest *checkpoint)
{
    EACH (item, &checkpoint->listing)
        if (text_starts_with(path_name((*item)->path), JOURNAL_SPARE_PREFIX))
            return true;
    return checkpoint->half_undone;
}

/* A new file that undo must leave would otherwise make every checkpoint differ for good. */
static bool has_a_way_back(struct checkpoint_work *site, const struct comparison *comparison)
{
    EACH (difference, &comparison->differences)
        if (difference->saved ? !is_refreshed_index(site, difference)
                              : !difference->exception || compare_can_unlock(difference))
            return !is_half_undone(&comparison->checkpoint);
    return false;
}

/* Someone who restores one path after another means the same checkpoint each time, not the one that
 * the last undo saved. Returns that checkpoint, or 0. */
static uint64_t continued_target(const struct checkpoint_work *site,
                                 const struct comparison *comparison)
{
    struct undoing latest = store_latest_undo(&site->store);
    bool continues = comparison->paths.count && latest.last == store_newest(&site->store) &&
                     latest.paths != baseline_undoing(site, comparison).paths;
    return continues && !is_foreign(&site->store, latest.target) ? latest.target : 0;
}

static bool choose_newest_that_differs(struct checkpoint_work *site, const struct manifest *newest,
                                       struct comparison *comparison, struct error *error)
{
    uint64_t first = 0;
    size_t tried = 0;
    EACH (candidate, &site->store.checkpoints) {
        if (is_foreign(&site->store, *candidate))
            continue;
        bool roughly = tried++;
        first = first ? first : *candidate;
        if (!compare_with(site, newest, *candidate, roughly, comparison, error) ||
            (roughly && has_a_way_back(site, comparison) &&
             !compare_with(site, newest, *candidate, false, comparison, error)))
            return error_hint(error, "name another one from `qodersbx checkpoint --list`");
        if (has_a_way_back(site, comparison))
            return true;
    }
    if (!first)
        return error_set(error,
                         "the checkpoints of %s were taken of another folder that was once at this "
                         "path; to restore one here all the same: qodersbx undo --to %" PRIu64,
                         site->plan->settings->workspace.files, store_newest(&site->store));
    return tried == 1 || compare_with(site, newest, first, false, comparison, error);
}

bool baseline_checkpoint(struct checkpoint_work *site, const struct manifest *newest,
                         const char *id, struct comparison *comparison, struct error *error)
{
    if (!site->store.checkpoints.count)
        return error_set(error,
                         "%s has no checkpoint; `qodersbx checkpoint` takes one; if the project "
                         "was moved here, `qodersbx checkpoint --from OLD_PATH` fetches its own",
                         site->plan->settings->workspace.files);
    uint64_t number = baseline_undoing(site, comparison).target;
    if (id && !store_find(&site->store, id, &number, error))
        return false;
    if (number)
        return compare_with(site, newest, number, false, comparison, error);
    number = continued_target(site, comparison);
    return (number && compare_with(site, newest, number, false, comparison, error) &&
            has_a_way_back(site, comparison)) ||
           choose_newest_that_differs(site, newest, comparison, error);
}

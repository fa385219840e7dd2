#include "checkpoint/compare.h"

#include "checkpoint/checksum.h"
#include "checkpoint/content.h"
#include "plan/gitindex.h"
#include "util/file.h"
#include "util/path.h"

#include <string.h>

const struct item *compare_item(const struct difference *difference)
{
    return difference->present ? difference->present : difference->saved;
}

const char *compare_word(const struct difference *difference)
{
    return !difference->saved ? "added" : !difference->present ? "deleted" : "modified";
}

bool compare_is_shown(const struct differences *differences, const struct difference *difference)
{
    const struct difference *next = difference + 1;
    if (difference->saved && difference->present)
        return true;
    if (difference->obstacle && difference->obstacle != difference->present)
        return false;
    return next == differences->items + differences->count ||
           !listing_is_under(compare_item(next)->path, compare_item(difference)->path);
}

bool compare_can_unlock(const struct difference *difference)
{
    const struct item *item = difference->present;
    mode_t needed = item && S_ISDIR(item->mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    return item && item->omission == OMIT_UNREADABLE && item->uid == geteuid() &&
           (item->mode & needed) != needed;
}

bool compare_is_chosen(const struct comparison *comparison, const char *path)
{
    EACH (chosen, &comparison->paths)
        if (strcmp(path, *chosen) == 0 || listing_is_under(path, *chosen))
            return true;
    return !comparison->paths.count;
}

static bool is_selected(const struct comparison *comparison, const struct difference *difference)
{
    const char *path = compare_item(difference)->path;
    const struct item *present = difference->present;
    /* A folder on the way to a chosen path matters only if it cannot be entered, or if an
     * interrupted undo may have left it with the wrong mode. */
    if (!present || !S_ISDIR(present->mode) || present->omission || comparison->resumes)
        EACH (chosen, &comparison->paths)
            if (listing_is_under(*chosen, path) &&
                listing_find(&comparison->checkpoint.listing, *chosen))
                return true;
    return compare_is_chosen(comparison, path);
}

static bool differs(struct site *site, const struct item *saved, const struct item *present)
{
    if (!saved)
        return !present->omission || omit_is_a_loss(present);
    if (!present || saved->mode != present->mode)
        return true;
    if (present->omission == OMIT_UNREADABLE) /* no more can be known */
        return saved->size != present->size;
    if (S_ISREG(saved->mode))
        return !content_same(site, saved, present);
    return !text_equal(saved->target, present->target);
}

/* For the present item at `index`. */
static const struct item *find_obstacle(const struct listing *listing, size_t index,
                                        const struct item *saved)
{
    const struct item *present = listing->items[index];
    if (saved && S_ISDIR(saved->mode) && S_ISDIR(present->mode))
        return present->omission == OMIT_UNREADABLE ? present : NULL;
    if (present->omission == OMIT_SPECIAL) /* nothing is lost when a saved file takes its place */
        return NULL;
    for (size_t end = listing_skip(listing, index); index < end; index++)
        if (listing->items[index]->omission)
            return listing->items[index];
    return NULL;
}

void compare_again(struct site *site, struct comparison *comparison)
{
    const struct listing *old = &comparison->checkpoint.listing;
    const struct listing *new = &comparison->survey.listing;
    comparison->differences = (struct differences){0};
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        int order = i == old->count   ? 1
                    : j == new->count ? -1
                                      : listing_order(old->items[i]->path, new->items[j]->path);
        const struct item *saved = order <= 0 ? old->items[i] : NULL;
        struct item *present = order >= 0 ? new->items[j] : NULL;
        struct difference difference = {.saved = saved, .present = present};
        bool left_out = saved && saved->omission;
        if (!left_out && is_selected(comparison, &difference) && differs(site, saved, present)) {
            difference.obstacle = present ? find_obstacle(new, j, saved) : NULL;
            PUSH(&comparison->arena, &comparison->differences, difference);
        }
        /* Where one side is left out, nothing is known of what lies under it. */
        bool closed =
            left_out || (present && present->omission && present->omission != OMIT_SPECIAL);
        if (saved)
            i = closed ? listing_skip(old, i) : i + 1;
        if (present)
            j = closed ? listing_skip(new, j) : j + 1;
    }
}

bool compare_with(struct site *site, const struct manifest *newest, uint64_t number,
                  struct comparison *comparison, struct error *error)
{
    compare_free(comparison);
    comparison->resumes = compare_undoing(site, comparison).target == number;
    if (number == newest->number)
        comparison->checkpoint = *newest;
    else if (!store_load(&comparison->arena, &site->store, number, &comparison->checkpoint, error))
        return false;
    if (!survey_workspace(site, &newest->listing, &comparison->checkpoint.listing,
                          &comparison->survey, error))
        return false;
    compare_again(site, comparison);
    return true;
}

struct undoing compare_undoing(const struct site *site, const struct comparison *comparison)
{
    uint64_t paths = 0;
    EACH (path, &comparison->paths)
        paths += checksum_add(0, *path, strlen(*path));
    struct undoing undoing = store_undoing(&site->store);
    return undoing.paths == paths ? undoing : (struct undoing){.paths = paths};
}

/* Even `git status` writes the index anew. */
static bool is_refreshed_index(struct site *site, const struct difference *difference)
{
    const struct item *saved = difference->saved;
    if (!saved || !difference->present || !S_ISREG(saved->mode) ||
        !text_equal(path_name(saved->path), "index") || !strstr(saved->path, ".git/"))
        return false;
    AUTO_BUFFER struct buffer before = {0};
    AUTO_BUFFER struct buffer now = {0};
    AUTO_CLOSE int fd = reach_file(&site->reach, saved->path);
    struct error error;
    return fd >= 0 && file_read_fd(fd, 2 * saved->size, &now) &&
           content_fetch(site, saved, -1, &before, &error) &&
           gitindex_stage_the_same(&before, &now);
}

/* A new file that undo must leave would otherwise make every checkpoint differ for good. */
static bool has_a_way_back(struct site *site, const struct comparison *comparison)
{
    EACH (difference, &comparison->differences)
        if (difference->saved ? !is_refreshed_index(site, difference)
                              : !difference->obstacle || compare_can_unlock(difference))
            return true;
    return false;
}

/* Someone who restores one path after another means the same checkpoint each time, not the one that
 * the last undo saved. Returns that checkpoint, or 0. */
static uint64_t continued_target(const struct site *site, const struct comparison *comparison)
{
    struct undoing latest = store_latest_undo(&site->store);
    bool continues = comparison->paths.count && latest.last == store_newest(&site->store) &&
                     latest.paths != compare_undoing(site, comparison).paths;
    return continues ? latest.target : 0;
}

bool compare_choose(struct site *site, const struct manifest *newest, const char *id,
                    struct comparison *comparison, struct error *error)
{
    const struct store *store = &site->store;
    if (!store->checkpoints.count)
        return error_set(error, "%s has no checkpoint; `qodersbx checkpoint` takes one",
                         site->plan->settings->workspace);
    uint64_t number = compare_undoing(site, comparison).target;
    if (id && !store_find(store, id, &number, error))
        return false;
    if (number)
        return compare_with(site, newest, number, comparison, error);
    number = continued_target(site, comparison);
    if (number && compare_with(site, newest, number, comparison, error) &&
        has_a_way_back(site, comparison))
        return true;
    EACH (candidate, &store->checkpoints) {
        if (!compare_with(site, newest, *candidate, comparison, error))
            return error_hint(error, "name another one from `qodersbx checkpoint --list`");
        if (!comparison->checkpoint.half_undone && has_a_way_back(site, comparison))
            return true;
    }
    return store->checkpoints.count == 1 ||
           compare_with(site, newest, store_newest(store), comparison, error);
}

void compare_free(struct comparison *comparison)
{
    survey_free(&comparison->survey);
    arena_free(&comparison->arena);
    comparison->differences = (struct differences){0};
}

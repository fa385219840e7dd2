#include "workspace/compare.h"

#include "base/path.h"
#include "workspace/attributes.h"
#include "workspace/content.h"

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
    if (difference->exception == EXCEPT_UNSAVED && difference->cause != difference->present)
        return false;
    return next == differences->items + differences->count ||
           !listing_is_under(compare_item(next)->path, compare_item(difference)->path);
}

bool compare_is_missed(const struct difference *difference)
{
    return difference->saved && difference->exception >= EXCEPT_UNSAVED;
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
        if (listing_is_within(path, *chosen))
            return true;
    return !comparison->paths.count;
}

/* How many come before `path`; with `through`, those at and under it count too. */
static size_t count_before(const struct differences *differences, const char *path, bool through)
{
    size_t low = 0;
    for (size_t high = differences->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const char *each = compare_item(&differences->items[middle])->path;
        if (listing_order(each, path) < 0 || (through && listing_is_within(each, path)))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct differences compare_within(const struct comparison *comparison, const char *path)
{
    const struct differences *all = &comparison->differences;
    size_t start = count_before(all, path, false);
    size_t count = count_before(all, path, true) - start;
    return (struct differences){.items = count ? all->items + start : NULL, .count = count};
}

struct difference *compare_find(const struct comparison *comparison, const char *path)
{
    struct difference *first = compare_within(comparison, path).items;
    return first && text_equal(compare_item(first)->path, path) ? first : NULL;
}

static void except_under(struct comparison *comparison, const char *folder,
                         enum exception exception, const struct item *cause)
{
    struct differences within = compare_within(comparison, folder);
    EACH (each, &within) {
        each->exception = exception;
        each->cause = cause;
    }
}

void compare_except(struct comparison *comparison, struct difference *difference,
                    enum exception exception, const struct item *cause)
{
    const char *path = compare_item(difference)->path;
    difference->exception = exception;
    difference->cause = cause;
    if (listing_is_folder(difference->saved) && !listing_is_folder(difference->present))
        except_under(comparison, path, exception, cause);
    AUTO_ARENA struct arena arena = {0};
    while (difference->present && strchr(path, '/')) {
        struct difference *outer = compare_find(comparison, path = path_parent(&arena, path));
        if (!outer || listing_is_folder(outer->saved) ||
            (outer->exception && !listing_is_under(outer->cause->path, cause->path)))
            break;
        outer->exception = outer->saved ? EXCEPT_IN_THE_WAY : exception;
        outer->cause = cause;
    }
}

void compare_except_tree(struct comparison *comparison, const struct item *top,
                         enum exception exception)
{
    struct difference *difference = compare_find(comparison, top->path);
    except_under(comparison, top->path, exception, top);
    if (difference)
        compare_except(comparison, difference,
                       difference->saved && !listing_is_folder(difference->saved)
                           ? EXCEPT_IN_THE_WAY
                           : exception,
                       top);
}

static bool is_selected(const struct comparison *comparison, const struct difference *difference)
{
    const char *path = compare_item(difference)->path;
    const struct item *present = difference->present;
    /* A folder on the way to a chosen path matters only if it cannot be entered. */
    if (!listing_is_folder(present) || present->omission)
        EACH (chosen, &comparison->paths)
            if (listing_is_under(*chosen, path) &&
                listing_find(&comparison->checkpoint.listing, *chosen))
                return true;
    return compare_is_chosen(comparison, path);
}

static bool differs(struct checkpoint_work *work, const struct item *saved,
                    const struct item *present)
{
    if (present && present->omission == OMIT_DEAD_MOUNT)
        return false;
    if (!saved)
        return !present->omission || omit_is_a_loss(present);
    if (saved->omission)
        return omit_is_a_loss(saved) && omit_has_changed(saved, present);
    if (!present || !attributes_same(saved, present))
        return true;
    if (present->omission == OMIT_UNREADABLE) /* no more can be known */
        return saved->size != present->size;
    if (S_ISREG(saved->mode))
        return !content_same(work, saved, present);
    return !text_equal(saved->target, present->target);
}

/* What a checkpoint would leave out of the present item at `index`, and undo would destroy. */
static const struct item *find_unsaved(const struct listing *listing, size_t index,
                                       const struct item *saved)
{
    const struct item *present = listing->items[index];
    if (listing_is_folder(saved) && listing_is_folder(present))
        return present->omission == OMIT_UNREADABLE ? present : NULL;
    if (present->omission == OMIT_SPECIAL) /* nothing is lost when a saved file takes its place */
        return NULL;
    for (size_t end = listing_skip(listing, index); index < end; index++)
        if (listing->items[index]->omission)
            return listing->items[index];
    return NULL;
}

/* `index` is that of the present item. */
static void add_difference(struct comparison *comparison, struct difference difference,
                           size_t index)
{
    if (difference.saved && difference.saved->omission) {
        difference.exception = EXCEPT_LOST;
        difference.cause = difference.saved;
    } else if (difference.present) {
        difference.cause = find_unsaved(&comparison->inventory.listing, index, difference.saved);
        difference.exception = difference.cause ? EXCEPT_UNSAVED : EXCEPT_NOTHING;
    }
    PUSH(&comparison->arena, &comparison->differences, difference);
}

/* The folder and what lies directly in it. A folder in there may well be the user's. */
static void except_entries(struct comparison *comparison, const struct item *folder)
{
    size_t length = strlen(folder->path);
    struct differences within = compare_within(comparison, folder->path);
    EACH (each, &within) {
        const char *path = compare_item(each)->path;
        if (!path[length] ||
            (!strchr(path + length + 1, '/') &&
             !(listing_is_folder(each->saved) && listing_is_folder(each->present))))
            compare_except(comparison, each, EXCEPT_FORBIDDEN, folder);
    }
}

/* Containers that run as root leave such folders. They must not keep all else from coming back. */
static void except_forbidden(struct checkpoint_work *work, struct comparison *comparison)
{
    uid_t user = geteuid();
    EACH (each, &comparison->inventory.listing) {
        const struct item *folder = *each;
        if (!listing_is_folder(folder) || folder->uid == user || folder->omission)
            continue;
        int parent = safe_path_parent(&work->files, folder->path);
        if (faccessat(parent, *folder->path ? path_name(folder->path) : ".", W_OK, 0) < 0 &&
            errno == EACCES)
            except_entries(comparison, folder);
    }
}

void compare_again(struct checkpoint_work *work, struct comparison *comparison)
{
    const struct listing *old = &comparison->checkpoint.listing;
    const struct listing *new = &comparison->inventory.listing;
    comparison->differences = (struct differences){0};
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        int order = listing_order_at(old, i, new, j);
        const struct item *saved = order <= 0 ? old->items[i] : NULL;
        struct item *present = order >= 0 ? new->items[j] : NULL;
        struct difference difference = {.saved = saved, .present = present};
        if (is_selected(comparison, &difference) && differs(work, saved, present))
            add_difference(comparison, difference, j);
        /* Where one side is left out, nothing is known of what lies under it. */
        bool closed = (saved && saved->omission) ||
                      (present && present->omission && present->omission != OMIT_SPECIAL);
        if (saved)
            i = closed ? listing_skip(old, i) : i + 1;
        if (present)
            j = closed ? listing_skip(new, j) : j + 1;
    }
    except_forbidden(work, comparison);
}

void compare_free(struct comparison *comparison)
{
    inventory_free(&comparison->inventory);
    arena_free(&comparison->arena);
    comparison->differences = (struct differences){0};
}

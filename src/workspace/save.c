#include "workspace/save.h"

#include "base/event.h"
#include "workspace/content.h"
#include "workspace/holes.h"
#include "workspace/pack.h"
#include "workspace/prune.h"

#include <time.h>

enum { MANY_ARCHIVES = 100, SMALL_ARCHIVE = 1024 * 1024, HOUR = 3600 };

/* How much of an archive a listing uses. */
struct save_usage {
    uint64_t archive;
    uint64_t bytes;
    uint64_t size; /* of the archive */
};

struct usages {
    struct save_usage *items;
    size_t count;
    size_t capacity;
    size_t last; /* neighbours mostly share an archive */
};

static struct save_usage *usage_of(struct arena *arena, const struct store *store,
                                   struct usages *usages, uint64_t archive)
{
    if (usages->last < usages->count && usages->items[usages->last].archive == archive)
        return &usages->items[usages->last];
    for (usages->last = 0; usages->last < usages->count; usages->last++)
        if (usages->items[usages->last].archive == archive)
            return &usages->items[usages->last];
    PUSH(arena, usages,
         (struct save_usage){.archive = archive, .size = store_size(store, archive, "tar")});
    return &usages->items[usages->last];
}

static struct usages count_usages(struct arena *arena, const struct store *store,
                                  const struct listing *listing)
{
    struct usages usages = {0};
    EACH (item, listing)
        if (listing_has_content(*item) && (*item)->extent.archive)
            usage_of(arena, store, &usages, (*item)->extent.archive)->bytes += listing_cost(*item);
    return usages;
}

bool save_load_newest(struct arena *arena, const struct checkpoint_work *site,
                      struct manifest *newest, struct error *error)
{
    uint64_t number = store_newest(&site->store);
    if (number && store_load(arena, &site->store, number, newest, error))
        return true;
    *newest = (struct manifest){0};
    if (number && error->code == ENOTSUP)
        return false;
    if (number)
        event_warning("%s", error->text);
    return true;
}

/* Gives `item` the bytes that were saved as `old`, if they are the same and are still there. */
static bool adopt(struct checkpoint_work *site, struct inventory *survey, const struct item *old,
                  struct item *item, const struct save_usage *usage)
{
    if (old->extent.offset + listing_held(old) > usage->size || (item->spans && !old->spans) ||
        !content_same(site, old, item))
        return false;
    item->extent = old->extent;
    item->spans = holes_copy(survey->arenas, old->spans);
    return true;
}

enum likeness save_match(struct checkpoint_work *site, const struct manifest *newest,
                         struct inventory *survey)
{
    AUTO_ARENA struct arena arena = {0};
    struct usages usages = {0};
    bool same = newest->listing.count == survey->listing.count && !newest->is_foreign;
    bool same_times = true;
    size_t position = 0;
    EACH (each, &survey->listing) {
        struct item *item = *each;
        const struct item *old = listing_follow(&newest->listing, &position, item->path);
        position += old != NULL;
        if (!old || old->omission || item->omission) {
            same &= old && old->omission == item->omission &&
                    !(omit_is_a_loss(old) && omit_has_changed(old, item));
            continue;
        }
        if (S_ISREG(old->mode) && S_ISREG(item->mode)) {
            item->stored = adopt(site, survey, old, item,
                                 usage_of(&arena, &site->store, &usages, old->extent.archive));
            same_times &= old->ctime_ns == item->ctime_ns && old->inode == item->inode &&
                          old->recent == item->recent;
        } else {
            item->stored = old->mode == item->mode && text_equal(old->target, item->target);
        }
        same &= item->stored && old->mode == item->mode && listing_same_attributes(old, item);
        same_times &= !old->attributes_unknown && old->uid == item->uid && old->gid == item->gid;
    }
    return !same ? UNLIKE : same_times ? LIKE_EXACTLY : LIKE_BUT_FOR_TIMES;
}

/* What an undo has just brought back is in the archives already. */
static void adopt_restored(struct checkpoint_work *site, struct inventory *survey)
{
    AUTO_ARENA struct arena arena = {0};
    struct undoing undo = store_latest_undo(&site->store);
    struct manifest target;
    struct error ignored;
    if (!undo.target || undo.last != store_newest(&site->store) ||
        !store_load(&arena, &site->store, undo.target, &target, &ignored))
        return;
    struct usages usages = {0};
    size_t position = 0;
    EACH (each, &survey->listing) {
        struct item *item = *each;
        const struct item *old = listing_follow(&target.listing, &position, item->path);
        /* With other times, the bytes are compared, so a damaged copy is not taken. */
        if (!item->stored && listing_has_content(item) && old && listing_has_content(old) &&
            old->ctime_ns != item->ctime_ns)
            item->stored = adopt(site, survey, old, item,
                                 usage_of(&arena, &site->store, &usages, old->extent.archive));
    }
}

/* A few unchanged files would keep a large archive for ever. Once its own checkpoint is gone and
 * under a quarter of it is in use, they move to the new one. So do the files of small archives,
 * when those have piled up, or each checkpoint would cost more than the one before. */
static void leave_stale_archives(const struct store *store, const struct listing *listing)
{
    AUTO_ARENA struct arena arena = {0};
    struct usages usages = count_usages(&arena, store, listing);
    size_t small = 0;
    EACH (usage, &usages)
        small += usage->size < SMALL_ARCHIVE;
    EACH (each, listing) {
        struct item *item = *each;
        if (!item->stored || !listing_has_content(item))
            continue;
        const struct save_usage *usage = usage_of(&arena, store, &usages, item->extent.archive);
        bool is_orphan =
            store_index(&store->checkpoints, usage->archive) == store->checkpoints.count;
        item->stored = !(is_orphan && usage->bytes < usage->size / 4) &&
                       !(small >= MANY_ARCHIVES && usage->size < SMALL_ARCHIVE);
    }
}

size_t save_count_deleted(const struct listing *saved, const struct listing *present,
                          const char **first)
{
    size_t deleted = 0;
    size_t position = 0;
    for (size_t i = 0; i < saved->count;) {
        const struct item *old = saved->items[i];
        const struct item *item = listing_follow(present, &position, old->path);
        if (!old->omission && !S_ISDIR(old->mode) && (!item || S_ISDIR(item->mode)) && !deleted++)
            *first = old->path;
        i = item && item->omission && S_ISDIR(item->mode) ? listing_skip(saved, i) : i + 1;
    }
    return deleted;
}

static bool add_checkpoint(struct checkpoint_work *site, struct manifest *manifest,
                           struct inventory *survey, struct error *error)
{
    if (!pack_survey(site, survey, manifest->number, error))
        return false;
    AUTO_ARENA struct arena arena = {0};
    struct usages usages = count_usages(&arena, &site->store, &survey->listing);
    manifest->listing = survey->listing;
    /* Its own archive counts even if that holds only folders and links. */
    usage_of(&arena, &site->store, &usages, manifest->number);
    EACH (usage, &usages)
        PUSH(&arena, &manifest->archives, usage->archive);
    return store_commit(&site->store, manifest, error);
}

/* The newest checkpoint stands for the present. Noting the new times spares the next run some
 * reading, and nothing is lost if that fails. */
static void refresh(struct checkpoint_work *site, const struct manifest *newest,
                    const struct inventory *survey, enum likeness likeness, const struct save *save)
{
    struct manifest manifest = *newest;
    struct error ignored;
    manifest.listing = survey->listing;
    manifest.keeps_base = save->frugal;
    manifest.folder = site->store.project;
    manifest.opens_session |= save->opens_session;
    manifest.last_used = save->by_hand ? newest->last_used : (uint64_t)time(NULL);
    if ((likeness == LIKE_BUT_FOR_TIMES || manifest.opens_session != newest->opens_session ||
         manifest.last_used > newest->last_used + HOUR) &&
        store_commit(&site->store, &manifest, &ignored))
        prune_store(&site->store, &site->plan->settings->checkpoint, save->spared);
}

bool save_survey(struct checkpoint_work *site, const struct manifest *newest,
                 struct inventory *survey, enum likeness likeness, struct save *save,
                 struct error *error)
{
    save->is_new = likeness == UNLIKE || newest->half_undone;
    save->number = store_newest(&site->store) + save->is_new;
    if (!save->is_new) {
        refresh(site, newest, survey, likeness, save);
        return true;
    }
    struct manifest manifest = {.number = save->number,
                                .time = (uint64_t)time(NULL),
                                .opens_session = save->opens_session,
                                .reason = save->reason,
                                .folder = site->store.project,
                                .keeps_base = save->frugal,
                                .base = newest->base,
                                .base_listing = newest->base_listing};
    manifest.last_used = save->by_hand ? 0 : manifest.time;
    manifest.deleted =
        save_count_deleted(&newest->listing, &survey->listing, &manifest.first_deleted);
    adopt_restored(site, survey);
    if (!save->frugal)
        leave_stale_archives(&site->store, &survey->listing);
    if (add_checkpoint(site, &manifest, survey, error)) {
        prune_store(&site->store, &site->plan->settings->checkpoint, save->spared);
        return true;
    }
    store_remove(&site->store, save->number, "tar");
    if (error->code == ENOSPC || error->code == EDQUOT)
        error_append(error, "free some space there, or move it with XDG_STATE_HOME");
    return false;
}

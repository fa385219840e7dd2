#include "workspace/save.h"

#include "workspace/content.h"
#include "workspace/journal.h"
#include "workspace/pack.h"
#include "workspace/prune.h"

#include <time.h>

enum { MANY_ARCHIVES = 100, SMALL_ARCHIVE = 1024 * 1024, HOUR = 3600 };

/* How much of an archive a listing uses. */
struct archive_usage {
    uint64_t archive;
    uint64_t bytes;
    uint64_t size; /* of the archive */
};

struct archive_usages {
    VECTOR(struct archive_usage);
    size_t last; /* neighbours mostly share an archive */
};

static struct archive_usage *usage_of(struct arena *arena, const struct store *store,
                                      struct archive_usages *usages, uint64_t archive)
{
    if (usages->last < usages->count && usages->items[usages->last].archive == archive)
        return &usages->items[usages->last];
    for (usages->last = 0; usages->last < usages->count; usages->last++)
        if (usages->items[usages->last].archive == archive)
            return &usages->items[usages->last];
    PUSH(arena, usages,
         (struct archive_usage){.archive = archive, .size = store_size(store, archive, "tar")});
    return &usages->items[usages->last];
}

static struct archive_usages count_usages(struct arena *arena, const struct store *store,
                                          const struct listing *listing)
{
    struct archive_usages usages = {0};
    EACH (item, listing)
        if (listing_has_content(*item) && (*item)->extent.archive)
            usage_of(arena, store, &usages, (*item)->extent.archive)->bytes += listing_cost(*item);
    return usages;
}

/* Gives `item` the bytes that were saved as `old`, if they are the same and are still there. */
static bool reuse(struct checkpoint_work *work, const struct item *old, struct item *item,
                  const struct archive_usage *usage)
{
    if (old->extent.offset + listing_held(old) > usage->size || (item->spans && !old->spans) ||
        !content_same(work, old, item))
        return false;
    item->extent = old->extent;
    item->spans = old->spans;
    return true;
}

enum likeness save_match(struct checkpoint_work *work, struct inventory *inventory)
{
    AUTO_ARENA struct arena arena = {0};
    const struct manifest *newest = &work->newest;
    struct archive_usages usages = {0};
    bool same = newest->listing.count == inventory->listing.count && !newest->is_foreign;
    bool same_times = true;
    size_t position = 0;
    EACH (each, &inventory->listing) {
        struct item *item = *each;
        const struct item *old = listing_follow(&newest->listing, &position, item->path);
        position += old != NULL;
        if (!old || old->omission || item->omission) {
            same &= old && old->omission == item->omission &&
                    !(omit_is_a_loss(old) && omit_has_changed(old, item));
            continue;
        }
        if (S_ISREG(old->mode) && S_ISREG(item->mode)) {
            item->stored = reuse(work, old, item,
                                 usage_of(&arena, &work->store, &usages, old->extent.archive));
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
static void reuse_restored(struct checkpoint_work *work, struct inventory *inventory)
{
    AUTO_ARENA struct arena arena = {0};
    struct undo_record undo = store_latest_undo(&work->store);
    struct manifest target;
    struct error ignored;
    if (!undo.target || undo.last != store_newest(&work->store) ||
        !store_load(inventory->arenas, &work->store, undo.target, &target, &ignored))
        return;
    struct archive_usages usages = {0};
    size_t position = 0;
    EACH (each, &inventory->listing) {
        struct item *item = *each;
        const struct item *old = listing_follow(&target.listing, &position, item->path);
        /* With other times, the bytes are compared, so a damaged copy is not taken. */
        if (!item->stored && listing_has_content(item) && old && listing_has_content(old) &&
            old->ctime_ns != item->ctime_ns)
            item->stored = reuse(work, old, item,
                                 usage_of(&arena, &work->store, &usages, old->extent.archive));
    }
}

/* A few unchanged files would keep a large archive for ever. Once its own checkpoint is gone and
 * under a quarter of it is in use, they move to the new one. So do the files of small archives,
 * when those have piled up, or each checkpoint would cost more than the one before. */
static void leave_stale_archives(const struct store *store, const struct listing *listing)
{
    AUTO_ARENA struct arena arena = {0};
    struct archive_usages usages = count_usages(&arena, store, listing);
    size_t small = 0;
    EACH (usage, &usages)
        small += usage->size < SMALL_ARCHIVE;
    EACH (each, listing) {
        struct item *item = *each;
        if (!item->stored || !listing_has_content(item))
            continue;
        const struct archive_usage *usage = usage_of(&arena, store, &usages, item->extent.archive);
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

static bool add_checkpoint(struct checkpoint_work *work, struct manifest *manifest,
                           struct inventory *inventory, struct error *error)
{
    if (!pack_inventory(work, inventory, manifest->number, error))
        return false;
    AUTO_ARENA struct arena arena = {0};
    struct archive_usages usages = count_usages(&arena, &work->store, &inventory->listing);
    manifest->listing = inventory->listing;
    /* Its own archive counts even if that holds only folders and links. */
    usage_of(&arena, &work->store, &usages, manifest->number);
    EACH (usage, &usages)
        PUSH(&arena, &manifest->archives, usage->archive);
    return store_commit(&work->store, manifest, error);
}

/* The newest checkpoint stands for the present. Noting the new times spares the next run some
 * reading, and nothing is lost if that fails. */
static void refresh(struct checkpoint_work *work, const struct inventory *inventory,
                    enum likeness likeness, const struct save *save)
{
    const struct manifest *newest = &work->newest;
    struct manifest manifest = *newest;
    struct error ignored;
    manifest.listing = inventory->listing;
    manifest.keeps_base = save->disk_is_full;
    manifest.folder = work->store.project;
    manifest.opens_session |= save->opens_session;
    manifest.last_used = save->by_hand ? newest->last_used : (uint64_t)time(NULL);
    if ((likeness == LIKE_BUT_FOR_TIMES || manifest.opens_session != newest->opens_session ||
         manifest.last_used > newest->last_used + HOUR) &&
        store_commit(&work->store, &manifest, &ignored))
        prune_store(&work->store, &work->plan->settings->checkpoint, save->spared);
}

bool save_inventory(struct checkpoint_work *work, struct inventory *inventory,
                    enum likeness likeness, struct save *save, struct error *error)
{
    const struct manifest *newest = &work->newest;
    bool half_undone =
        store_unfinished_undo(&work->store).target && journal_exists(store_journal(&work->store));
    save->is_new = likeness == UNLIKE || save->is_named || (newest->half_undone && !half_undone);
    save->number = store_newest(&work->store) + save->is_new;
    if (!save->is_new) {
        refresh(work, inventory, likeness, save);
        return true;
    }
    struct manifest manifest = {.number = save->number,
                                .time = (uint64_t)time(NULL),
                                .half_undone = half_undone,
                                .opens_session = save->opens_session,
                                .reason = save->reason,
                                .folder = work->store.project,
                                .keeps_base = save->disk_is_full,
                                .base = newest->base,
                                .base_listing = newest->base_listing};
    manifest.last_used = save->by_hand ? 0 : manifest.time;
    manifest.deleted =
        save_count_deleted(&newest->listing, &inventory->listing, &manifest.first_deleted);
    reuse_restored(work, inventory);
    if (!save->disk_is_full)
        leave_stale_archives(&work->store, &inventory->listing);
    if (add_checkpoint(work, &manifest, inventory, error)) {
        prune_store(&work->store, &work->plan->settings->checkpoint, save->spared);
        return true;
    }
    store_remove(&work->store, save->number, "tar");
    if (store_lacks_space(error->code))
        error_append(error, "free some space there, or move it with XDG_STATE_HOME");
    return false;
}

#include "workspace/prune.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/line.h"

#include <inttypes.h>
#include <time.h>

/* A session is recent over a weekend. A project that was moved has longer to fetch its own. */
enum { DAY = 24 * 3600, RECENT = 3 * DAY, FOREIGN_RECENT = 30 * DAY };

/* The files of one kind, and which of them are needed. */
struct stored_files {
    const char *kind;
    struct numbers numbers;
    bool *needed;
};

/* In the order in which they get space. */
enum rank { RANK_ALWAYS, RANK_SESSION, RANK_OTHER, RANK_SURPLUS };

struct candidate {
    struct manifest manifest;
    bool readable;
    enum rank rank;
    bool kept;
};

struct pruner {
    struct store *store;
    const struct checkpoint_settings *limits;
    struct stored_files archives;
    struct stored_files bases;
    VECTOR(struct candidate) candidates; /* newest first */
    uint64_t used;
};

static bool list_files(struct arena *arena, const struct store *store, struct stored_files *files)
{
    struct error error;
    bool listed = store_list(arena, store, files->kind, &files->numbers, &error);
    files->needed = arena_alloc(arena, files->numbers.count + 1);
    return listed;
}

/* The space that these files would add. With `keep`, they are needed from now on. */
static uint64_t mark_needed(const struct store *store, struct stored_files *files,
                            const struct numbers *wanted, bool keep)
{
    uint64_t bytes = 0;
    EACH (number, wanted) {
        size_t index = store_index(&files->numbers, *number);
        if (index < files->numbers.count && !files->needed[index]) {
            bytes += keep ? 0 : store_size(store, *number, files->kind);
            files->needed[index] = keep;
        }
    }
    return bytes;
}

static void remove_unneeded(const struct store *store, const struct stored_files *files)
{
    for (size_t i = 0; i < files->numbers.count; i++)
        if (!files->needed[i])
            store_remove(store, files->numbers.items[i], files->kind);
}

static void rank_candidates(struct arena *arena, struct pruner *pruner, uint64_t spared)
{
    struct undo_record unfinished = store_unfinished_undo(pruner->store);
    uint64_t now = (uint64_t)time(NULL);
    size_t old = 0;
    bool met_session = false;
    EACH (number, &pruner->store->checkpoints) {
        struct candidate each = {.rank = RANK_OTHER};
        const struct manifest *manifest = &each.manifest;
        struct error error;
        each.readable = store_describe(arena, pruner->store, *number, &each.manifest, &error);
        /* The latest session may be running still, however long ago it began. */
        bool recent = manifest->last_used + RECENT > now ||
                      (manifest->is_foreign && manifest->time + FOREIGN_RECENT > now) ||
                      (manifest->opens_session && !met_session);
        met_session |= manifest->opens_session;
        if (!recent && pruner->limits->keep && ++old > pruner->limits->keep)
            each.rank = RANK_SURPLUS;
        else if (recent && manifest->opens_session)
            each.rank = RANK_SESSION;
        /* The second newest may be the only way back from what the newest recorded. */
        if ((pruner->candidates.count < 2 && each.rank != RANK_SURPLUS) || *number == spared ||
            *number == unfinished.target || *number == unfinished.saved)
            each.rank = RANK_ALWAYS;
        PUSH(arena, &pruner->candidates, each);
    }
}

static void keep_if_it_fits(struct pruner *pruner, struct candidate *candidate)
{
    const struct store *store = pruner->store;
    struct manifest *manifest = &candidate->manifest;
    /* One that cannot be read might need anything. */
    struct numbers archives = candidate->readable ? manifest->archives : pruner->archives.numbers;
    struct numbers bases = candidate->readable
                               ? (struct numbers){.items = &manifest->base, .count = 1}
                               : pruner->bases.numbers;
    uint64_t used = pruner->used + store_size(store, manifest->number, "checkpoint") +
                    mark_needed(store, &pruner->archives, &archives, false) +
                    mark_needed(store, &pruner->bases, &bases, false);
    uint64_t limit = pruner->limits->max_total_bytes;
    if (candidate->rank != RANK_ALWAYS && limit && used > limit)
        return;
    mark_needed(store, &pruner->archives, &archives, true);
    mark_needed(store, &pruner->bases, &bases, true);
    pruner->used = used;
    candidate->kept = true;
}

/* One line, unless all that went were surplus and held no file that was deleted next. */
static void report_dropped(struct arena *arena, const struct pruner *pruner)
{
    size_t dropped = 0;
    bool over_total = false;
    const char *loss = "";
    EACH (each, &pruner->candidates) {
        if (each->kept)
            continue;
        dropped++;
        over_total |= each->rank != RANK_SURPLUS;
        const struct manifest *next = &each[-1].manifest; /* the newest is always kept */
        if (next->number == each->manifest.number + 1 && next->deleted)
            loss = arena_format(
                arena, "; checkpoint %" PRIu64 " of %s held %s%s, which was deleted after it",
                each->manifest.number, clock_rfc3339(arena, (time_t)each->manifest.time),
                line_printable(arena, next->first_deleted),
                next->deleted > 1 ? arena_format(arena, " and %" PRIu64 " more", next->deleted - 1)
                                  : "");
    }
    if (over_total || *loss)
        event_say(over_total ? EVENT_WARNING : EVENT_NOTICE,
                  "dropped %zu old checkpoint%s to stay within qodersbx.checkpointLimits.%s%s",
                  dropped, dropped == 1 ? "" : "s", over_total ? "totalSize" : "keep", loss);
}

void prune_store(struct store *store, const struct checkpoint_settings *limits, uint64_t spared)
{
    AUTO_ARENA struct arena arena = {0};
    struct pruner pruner = {
        .store = store, .limits = limits, .archives.kind = "tar", .bases.kind = "base"};
    if (!list_files(&arena, store, &pruner.archives) || !list_files(&arena, store, &pruner.bases))
        return;
    rank_candidates(&arena, &pruner, spared);
    for (enum rank rank = RANK_ALWAYS; rank < RANK_SURPLUS; rank++)
        EACH (each, &pruner.candidates)
            if (each->rank == rank)
                keep_if_it_fits(&pruner, each);
    store->checkpoints.count = 0;
    EACH (each, &pruner.candidates) {
        if (each->kept)
            store->checkpoints.items[store->checkpoints.count++] = each->manifest.number;
        else
            store_remove(store, each->manifest.number, "checkpoint");
    }
    remove_unneeded(store, &pruner.archives);
    remove_unneeded(store, &pruner.bases);
    report_dropped(&arena, &pruner);
}

#include "checkpoint/prune.h"

#include "util/say.h"

#include <inttypes.h>
#include <stdlib.h>

/* The files of one kind, and which of them are needed. */
struct stock {
    const char *kind;
    struct numbers numbers;
    bool *needed;
};

static bool list_stock(struct arena *arena, const struct store *store, struct stock *stock)
{
    struct error error;
    bool listed = store_list(arena, store, stock->kind, &stock->numbers, &error);
    stock->needed = arena_alloc(arena, stock->numbers.count + 1);
    return listed;
}

/* The room that these files would add. With `keep`, they are needed from now on. */
static uint64_t claim(const struct store *store, struct stock *stock, const struct numbers *wanted,
                      bool keep)
{
    uint64_t bytes = 0;
    EACH (number, wanted)
        for (size_t i = 0; i < stock->numbers.count; i++)
            if (stock->numbers.items[i] == *number && !stock->needed[i]) {
                bytes += keep ? 0 : store_size(store, *number, stock->kind);
                stock->needed[i] = keep;
            }
    return bytes;
}

static void sweep(const struct store *store, const struct stock *stock)
{
    for (size_t i = 0; i < stock->numbers.count; i++)
        if (!stock->needed[i])
            store_remove(store, stock->numbers.items[i], stock->kind);
}

void prune_store(struct store *store, const struct checkpoint_settings *limits, uint64_t spared)
{
    AUTO_ARENA struct arena arena = {0};
    struct stock archives = {.kind = "tar"};
    struct stock bases = {.kind = "base"};
    if (!list_stock(&arena, store, &archives) || !list_stock(&arena, store, &bases))
        return;
    struct undoing undoing = store_undoing(store);
    uint64_t used = 0;
    size_t kept = 0;
    size_t crowded_out = 0;
    for (size_t age = 0; age < store->checkpoints.count; age++) {
        uint64_t number = store->checkpoints.items[age];
        struct manifest manifest;
        struct error error;
        bool readable = store_describe(&arena, store, number, &manifest, &error);
        /* One that cannot be read might need anything. */
        struct numbers own_archives = readable ? manifest.archives : archives.numbers;
        struct numbers own_bases =
            readable ? (struct numbers){.items = &manifest.base, .count = 1} : bases.numbers;
        used +=
            claim(store, &archives, &own_archives, false) + claim(store, &bases, &own_bases, false);

        bool too_many = age && limits->keep && age >= limits->keep;
        /* The second newest may be the only way back from what the newest recorded. */
        bool too_much = age >= 2 && limits->max_total_bytes && used > limits->max_total_bytes;
        if ((too_many || too_much) && number != spared && number != undoing.target &&
            number != undoing.saved) {
            store_remove(store, number, "checkpoint");
            crowded_out += !too_many;
            continue;
        }
        claim(store, &archives, &own_archives, true);
        claim(store, &bases, &own_bases, true);
        store->checkpoints.items[kept++] = number;
    }
    store->checkpoints.count = kept;
    sweep(store, &archives);
    sweep(store, &bases);
    if (crowded_out)
        say_notice(
            "dropped %zu old checkpoint%s to stay within qodersbx.checkpointLimits.totalSize",
            crowded_out, crowded_out == 1 ? "" : "s");
}

#include "policy/checker/symbols.h"

#include <string.h>

/* Seeded by where the program was loaded, so that no script can be written to collide. */
static uint64_t hash_of(const char *key)
{
    uint64_t hash = (uintptr_t)&hash_of;
    for (; *key; key++) {
        hash = (hash ^ (unsigned char)*key) * 0x9e3779b97f4a7c15ULL;
        hash ^= hash >> 32;
    }
    return hash;
}

static struct symbol *find(const struct symbols *table, const char *key, uint64_t hash)
{
    struct symbol *slot = table->size ? table->buckets[hash & (table->size - 1)] : NULL;
    while (slot && (slot->hash != hash || strcmp(slot->key, key) != 0))
        slot = slot->next;
    return slot;
}

static void link_slot(struct symbols *table, struct symbol *slot)
{
    struct symbol **bucket = &table->buckets[slot->hash & (table->size - 1)];
    slot->next = *bucket;
    *bucket = slot;
}

static void grow(struct arena *arena, struct symbols *table)
{
    struct symbols old = *table;
    table->size = old.size ? old.size * 4 : 16;
    table->buckets = arena_alloc(arena, table->size * sizeof(struct symbol *));
    for (size_t i = 0; i < old.size; i++) {
        for (struct symbol *slot = old.buckets[i], *next; slot; slot = next) {
            next = slot->next;
            link_slot(table, slot);
        }
    }
}

struct symbol *symbols_slot(struct arena *arena, struct symbols *table, const char *key)
{
    uint64_t hash = hash_of(key);
    struct symbol *slot = find(table, key, hash);
    if (slot)
        return slot;
    if (table->count++ >= table->size)
        grow(arena, table);
    slot = arena_alloc(arena, sizeof *slot);
    slot->key = key;
    slot->hash = hash;
    link_slot(table, slot);
    return slot;
}

const void *symbols_get(const struct symbols *table, const char *key)
{
    struct symbol *slot = table->count ? find(table, key, hash_of(key)) : NULL;
    return slot ? slot->value : NULL;
}

#include "base/map.h"

#include <string.h>

enum { FIRST_CAPACITY = 8 };

struct map_slot {
    const char *key;
    void *value;
    uint64_t hash;
};

/* The seed is an address, which differs in each run, so that no names can be chosen to collide. */
static uint64_t hash_of(const char *key, size_t length)
{
    static const char seed;
    uint64_t hash = (uintptr_t)&seed;
    for (size_t i = 0; i < length; i++) {
        hash = (hash ^ (unsigned char)key[i]) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

/* The key's slot, or the free one that it would take. */
static struct map_slot *find(const struct map *map, const char *key, size_t length, uint64_t hash)
{
    for (size_t at = (size_t)hash;; at++) {
        struct map_slot *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key ||
            (slot->hash == hash && strncmp(slot->key, key, length) == 0 && !slot->key[length]))
            return slot;
    }
}

static void grow(struct arena *arena, struct map *map)
{
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : FIRST_CAPACITY;
    map->slots = arena_alloc(arena, map->capacity * sizeof *map->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        const struct map_slot *slot = &old.slots[i];
        if (slot->key)
            *find(map, slot->key, strlen(slot->key), slot->hash) = *slot;
    }
}

void *map_get_part(const struct map *map, const char *key, size_t length)
{
    return map->count ? find(map, key, length, hash_of(key, length))->value : NULL;
}

void *map_get(const struct map *map, const char *key)
{
    return map_get_part(map, key, strlen(key));
}

void map_put(struct arena *arena, struct map *map, const char *key, void *value)
{
    if (map->count * 2 >= map->capacity)
        grow(arena, map);
    uint64_t hash = hash_of(key, strlen(key));
    struct map_slot *slot = find(map, key, strlen(key), hash);
    map->count += !slot->key;
    *slot = (struct map_slot){key, value, hash};
}

bool map_add(struct arena *arena, struct map *map, const char *key)
{
    size_t before = map->count;
    map_put(arena, map, key, (void *)key);
    return map->count > before;
}

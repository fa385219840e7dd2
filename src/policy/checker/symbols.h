/* A hash table in an arena. A zeroed one is empty. */
#pragma once

#include "base/memory.h"

struct symbol {
    const char *key;
    const void *value;
    uint64_t hash;
    struct symbol *next;
};

struct symbols {
    struct symbol **buckets;
    size_t size;
    size_t count;
};

/* The key's slot, made with no value if it is new. Slots never move. Keeps the pointer. */
struct symbol *symbols_slot(struct arena *arena, struct symbols *table, const char *key);
const void *symbols_get(const struct symbols *table, const char *key);

/* A hash table in an arena. A zeroed one is empty. */
#pragma once

#include "util/memory.h"

struct slot {
    const char *key;
    const void *value;
    uint64_t hash;
    struct slot *next;
};

struct table {
    struct slot **buckets;
    size_t size;
    size_t count;
};

/* The key's slot, made with no value if it is new. Slots never move. Keeps the pointer. */
struct slot *table_slot(struct arena *arena, struct table *table, const char *key);
const void *table_get(const struct table *table, const char *key);

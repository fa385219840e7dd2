/* A hash table from strings to pointers, in an arena. A zeroed map is empty. */
#pragma once

#include "base/memory.h"

struct map {
    struct map_slot *slots;
    size_t count;
    size_t capacity;
};

/* NULL if the key is absent. */
void *map_get(const struct map *map, const char *key);
/* The same for a key that is a part of a longer text. */
void *map_get_part(const struct map *map, const char *key, size_t length);
/* Keeps the key's pointer, not a copy, and replaces an earlier value. */
void map_put(struct arena *arena, struct map *map, const char *key, void *value);
/* For a map that serves as a set. False if the key was there already. */
bool map_add(struct arena *arena, struct map *map, const char *key);

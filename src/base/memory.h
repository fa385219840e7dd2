/* Allocation. Running out of memory ends the program with status 125. */
#pragma once

#include "base/base.h"

#include <stdarg.h>

void *memory_new(size_t size) NEVER_NULL; /* zeroed; release with free() */
void *memory_resize(void *block, size_t size) NEVER_NULL;

/* Many small allocations with one lifetime. A zeroed arena is ready for use. */
struct arena {
    struct arena_block *blocks;
};

void *arena_alloc(struct arena *arena, size_t size) NEVER_NULL; /* zeroed */
char *arena_copy(struct arena *arena, const char *text) NEVER_NULL;
/* Copies `length` bytes and adds a NUL. */
char *arena_copy_bytes(struct arena *arena, const void *bytes, size_t length) NEVER_NULL;
char *arena_format(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3) NEVER_NULL;
char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
    PRINTF_LIKE(2, 0) NEVER_NULL;
void arena_free(struct arena *arena);

#define AUTO_ARENA __attribute__((cleanup(arena_free)))

/* A growing array in an arena. A zeroed element always follows the last one. */
#define VECTOR(type)     \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity,
                 size_t item_size) NEVER_NULL;

#define PUSH(arena, vector, ...)                                                                   \
    do {                                                                                           \
        (vector)->items = arena_grow(arena, (vector)->items, (vector)->count, &(vector)->capacity, \
                                     sizeof(__typeof__(*(vector)->items)));                        \
        (vector)->items[(vector)->count] = __VA_ARGS__;                                            \
        (vector)->count++;                                                                         \
    } while (0)

/* `item` points at each element in turn. */
#define EACH(item, vector)                                     \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item < (vector)->items + (vector)->count; item++)

/* Takes numbers out of git's binary files. Reading past the end sets `failed` and gives zero. */
#pragma once

#include "base/memory.h"

enum { GIT_SHA1_SIZE = 20, GIT_SHA256_SIZE = 32 };

struct gitbytes {
    const unsigned char *next;
    const unsigned char *end;
    bool failed;
};

static inline struct gitbytes gitbytes_of(const void *bytes, size_t length)
{
    return (struct gitbytes){.next = bytes, .end = (const unsigned char *)bytes + length};
}

static inline size_t gitbytes_left(const struct gitbytes *bytes)
{
    return (size_t)(bytes->end - bytes->next);
}

/* The next `size` bytes, to be read on their own. */
static inline struct gitbytes gitbytes_take(struct gitbytes *bytes, size_t size)
{
    const unsigned char *start = bytes->next;
    bytes->failed |= gitbytes_left(bytes) < size;
    bytes->next = bytes->failed ? bytes->end : start + size;
    return (struct gitbytes){bytes->failed ? bytes->end : start, bytes->next, bytes->failed};
}

/* The most significant byte comes first. */
static inline uint64_t gitbytes_number(struct gitbytes *bytes, size_t size)
{
    struct gitbytes digits = gitbytes_take(bytes, size);
    uint64_t number = 0;
    for (size_t i = 0; !digits.failed && i < size; i++)
        number = number << 8 | digits.next[i];
    return number;
}

/* Seven bits to a byte, and each further byte adds one. */
static inline uint64_t gitbytes_varint(struct gitbytes *bytes)
{
    uint64_t byte = gitbytes_number(bytes, 1);
    uint64_t number = byte & 0x7f;
    while (byte & 0x80) {
        byte = gitbytes_number(bytes, 1);
        number = (number + 1) << 7 | (byte & 0x7f);
    }
    return number;
}

static inline const char *gitbytes_hex(struct arena *arena, struct gitbytes bytes)
{
    char *text = arena_alloc(arena, 2 * gitbytes_left(&bytes) + 1);
    for (char *digit = text; bytes.next < bytes.end; bytes.next++) {
        *digit++ = "0123456789abcdef"[*bytes.next >> 4];
        *digit++ = "0123456789abcdef"[*bytes.next & 15];
    }
    return text;
}

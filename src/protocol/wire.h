/* The payload of a message: little-endian numbers and counted strings. */
#pragma once

#include "base/buffer.h"
#include "base/text.h"

void wire_put_u32(struct buffer *payload, uint32_t number);
void wire_put_u64(struct buffer *payload, uint64_t number);
void wire_put_bytes(struct buffer *payload, const void *bytes, size_t length);
void wire_put_text(struct buffer *payload, const char *text);
void wire_put_strings(struct buffer *payload, const struct strings *list);

/* Reading past the end gives zeroes and empty strings, and sets `broken`. */
struct wire {
    const unsigned char *next;
    size_t left;
    bool broken;
};

/* The next bytes where they lie, or NULL. */
const void *wire_take(struct wire *wire, size_t length);
uint32_t wire_get_u32(struct wire *wire);
uint64_t wire_get_u64(struct wire *wire);
void wire_get_bytes(struct wire *wire, void *bytes, size_t length);
const char *wire_get_text(struct wire *wire, struct arena *arena);
struct strings wire_get_strings(struct wire *wire, struct arena *arena);
/* Whether the payload held exactly what was read. */
bool wire_is_whole(const struct wire *wire);

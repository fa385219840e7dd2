/* Growing bytes on the heap. A zeroed buffer is empty; the bytes are always followed by a NUL. */
#pragma once

#include "base/memory.h"

struct buffer {
    char *bytes;
    size_t length;
    size_t capacity;
};

/* Room for `size` more bytes, which buffer_commit() then counts in. */
char *buffer_reserve(struct buffer *buffer, size_t size) NEVER_NULL;
void buffer_commit(struct buffer *buffer, size_t size);
void buffer_add(struct buffer *buffer, const void *bytes, size_t length);
void buffer_add_char(struct buffer *buffer, char byte);
void buffer_add_text(struct buffer *buffer, const char *text);
void buffer_format(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
/* Removes the first `length` bytes. */
void buffer_consume(struct buffer *buffer, size_t length);
void buffer_truncate(struct buffer *buffer, size_t length);
const char *buffer_text(const struct buffer *buffer) NEVER_NULL;
char *buffer_copy(struct arena *arena, const struct buffer *buffer) NEVER_NULL;
void buffer_free(struct buffer *buffer);

#define AUTO_BUFFER __attribute__((cleanup(buffer_free)))

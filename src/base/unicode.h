/* Characters, where bytes are not enough. */
#pragma once

#include "base/buffer.h"

enum { UNICODE_HIGH_SURROGATE = 0xd800, UNICODE_LOW_SURROGATE = 0xdc00 };

/* The character in the `length` bytes that text_utf8_length() has counted. */
uint32_t unicode_decode(const char *bytes, size_t length);
/* Whether it commands a terminal, changes the order of the text or cannot be seen. */
bool unicode_needs_escape(uint32_t point, uint32_t previous);
/* For text that starts with a byte-order mark or an ASCII character. */
bool unicode_is_utf16(const char *bytes, size_t length);
/* Appends such text as UTF-8. False where it is broken. */
bool unicode_from_utf16(const char *bytes, size_t length, struct buffer *out);

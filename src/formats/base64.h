/* Base64, as in RFC 4648. */
#pragma once

#include "base/buffer.h"

char *base64_encode(struct arena *arena, const void *bytes, size_t length);
/* Appends the bytes. False at a character that does not belong; the padding may be missing. */
bool base64_decode(const char *text, struct buffer *out);

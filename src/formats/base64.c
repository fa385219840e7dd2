#include "formats/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

char *base64_encode(struct arena *arena, const void *bytes, size_t length)
{
    const uint8_t *plain = bytes;
    char *text = arena_alloc(arena, (length + 2) / 3 * 4 + 1);
    char *next = text;
    for (size_t at = 0; at < length; at += 3) {
        size_t count = SMALLER(length - at, (size_t)3);
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < count ? plain[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *next++ = i <= count ? alphabet[group >> (18 - 6 * i) & 63] : '=';
    }
    return text;
}

bool base64_decode(const char *text, struct buffer *out)
{
    unsigned bits = 0;
    unsigned count = 0;
    for (const char *digit; *text && (digit = strchr(alphabet, *text)); text++) {
        bits = (bits << 6 | (unsigned)(digit - alphabet)) & 0xffff;
        count += 6;
        if (count >= 8) {
            count -= 8;
            buffer_add_char(out, (char)(bits >> count));
        }
    }
    return !text[strspn(text, "=")];
}

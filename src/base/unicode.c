#include "base/unicode.h"

#include <string.h>

/* Controls, line separators, and the format and default-ignorable characters that show nothing. */
static const struct {
    uint32_t first;
    uint32_t last;
} invisible[] = {
    {0x0000, 0x001f},   {0x007f, 0x009f},   {0x00ad, 0x00ad},   {0x034f, 0x034f},
    {0x061c, 0x061c},   {0x115f, 0x1160},   {0x17b4, 0x17b5},   {0x180b, 0x180f},
    {0x200b, 0x200f},   {0x2028, 0x202e},   {0x2060, 0x206f},   {0x3164, 0x3164},
    {0xfe00, 0xfe0f},   {0xfeff, 0xfeff},   {0xffa0, 0xffa0},   {0xfff0, 0xfffb},
    {0x13430, 0x1343f}, {0x1bca0, 0x1bca3}, {0x1d173, 0x1d17a}, {0xe0000, 0xe0fff},
};

uint32_t unicode_decode(const char *bytes, size_t length)
{
    uint32_t point = (unsigned char)bytes[0] & (length == 1 ? 0x7fU : 0x7fU >> length);
    for (size_t i = 1; i < length; i++)
        point = point << 6 | ((unsigned char)bytes[i] & 0x3f);
    return point;
}

static bool is_invisible(uint32_t point)
{
    for (size_t i = 0; i < COUNT_OF(invisible) && invisible[i].first <= point; i++)
        if (point <= invisible[i].last)
            return true;
    return false;
}

/* Arabic and Indic letters and emoji take their shape from a joiner or selector after them. */
static bool shapes(uint32_t point, uint32_t previous)
{
    bool is_letter = previous >= 0x0620 && previous <= 0x0dff;
    bool is_emoji =
        (previous >= 0x2190 && previous <= 0x2bff) || (previous >= 0x1f000 && previous <= 0x1faff);
    return (is_letter && (point == 0x200c || point == 0x200d)) ||
           (is_emoji && (point == 0x200d || point == 0xfe0f));
}

bool unicode_needs_escape(uint32_t point, uint32_t previous)
{
    return is_invisible(point) && !shapes(point, previous);
}

bool unicode_is_utf16(const char *bytes, size_t length)
{
    return length >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0 ||
                           !bytes[0] != !bytes[1]);
}

static void add_utf8(struct buffer *out, uint32_t point)
{
    static const unsigned char leads[] = {0, 0xc0, 0xe0, 0xf0};
    int followers = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    buffer_add_char(out, (char)(leads[followers] | point >> (6 * followers)));
    while (followers--)
        buffer_add_char(out, (char)(0x80 | (point >> (6 * followers) & 0x3f)));
}

static uint32_t unit_at(const char *bytes, bool big_endian)
{
    return (uint32_t)(unsigned char)bytes[!big_endian] << 8 | (unsigned char)bytes[big_endian];
}

bool unicode_from_utf16(const char *bytes, size_t length, struct buffer *out)
{
    bool big_endian = bytes[0] == '\xfe' || bytes[0] == 0;
    for (size_t at = 0; at + 1 < length; at += 2) {
        uint32_t point = unit_at(bytes + at, big_endian);
        if (point >> 11 == UNICODE_HIGH_SURROGATE >> 11) {
            at += 2;
            uint32_t low = at + 1 < length ? unit_at(bytes + at, big_endian) : 0;
            if (point >= UNICODE_LOW_SURROGATE || low >> 10 != UNICODE_LOW_SURROGATE >> 10)
                return false;
            point = 0x10000 + ((point & 0x3ff) << 10 | (low & 0x3ff));
        }
        add_utf8(out, point);
    }
    return length % 2 == 0;
}

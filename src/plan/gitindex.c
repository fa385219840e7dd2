#include "plan/gitindex.h"

#include <string.h>

enum {
    HEADER_SIZE = 12,
    STAT_SIZE = 40,
    FLAG_EXTENDED = 0x4000,
    EXTENDED_INTENT_TO_ADD = 0x2000,
};

struct reader {
    const unsigned char *next;
    const unsigned char *end;
    bool failed;
};

static void skip(struct reader *reader, size_t size)
{
    reader->failed |= (size_t)(reader->end - reader->next) < size;
    reader->next = reader->failed ? reader->end : reader->next + size;
}

static uint32_t read_number(struct reader *reader, size_t size)
{
    const unsigned char *start = reader->next;
    uint32_t number = 0;
    skip(reader, size);
    for (size_t i = 0; !reader->failed && i < size; i++)
        number = number << 8 | start[i];
    return number;
}

/* Seven bits to a byte, and each further byte adds one. */
static size_t read_varying_number(struct reader *reader)
{
    uint32_t byte = read_number(reader, 1);
    size_t number = byte & 0x7f;
    while (byte & 0x80) {
        byte = read_number(reader, 1);
        number = (number + 1) << 7 | (byte & 0x7f);
    }
    return number;
}

bool gitindex_tracks(const char *bytes, size_t length, size_t hash_size, const char *path)
{
    if (length < HEADER_SIZE || memcmp(bytes, "DIRC", 4) != 0)
        return false;
    struct reader reader = {(const unsigned char *)bytes + 4, (const unsigned char *)bytes + length,
                            false};
    uint32_t version = read_number(&reader, 4);
    uint32_t count = read_number(&reader, 4);
    /* Version 4 writes a name as a change to the one before. Of that one, its length is enough,
     * and how much of it agrees with `path`. */
    size_t name_length = 0;
    size_t agreed = 0;
    for (; version >= 2 && version <= 4 && count; count--) {
        const unsigned char *start = reader.next;
        skip(&reader, STAT_SIZE + hash_size);
        uint32_t extended = read_number(&reader, 2) & FLAG_EXTENDED ? read_number(&reader, 2) : 0;
        size_t dropped = version == 4 ? read_varying_number(&reader) : name_length;
        const char *added = (const char *)reader.next;
        size_t added_length = strnlen(added, (size_t)(reader.end - reader.next));
        skip(&reader, added_length + 1);
        if (reader.failed || dropped > name_length)
            return false;
        size_t kept = name_length - dropped;
        if (agreed >= kept)
            for (agreed = kept; path[agreed] && path[agreed] == added[agreed - kept];)
                agreed++;
        name_length = kept + added_length;
        if (agreed == name_length && !path[agreed])
            return !(extended & EXTENDED_INTENT_TO_ADD);
        if (version != 4)
            skip(&reader, -(size_t)(reader.next - start) % 8);
    }
    return false;
}

#include "plan/gitindex.h"

#include <string.h>

enum {
    HEADER_SIZE = 12,
    FLAG_NAME_LENGTH = 0xfff,
    FLAG_EXTENDED = 0x4000,
    EXTENDED_INTENT_TO_ADD = 0x2000,
};

static void skip(struct gitindex_reader *reader, size_t size)
{
    reader->failed |= (size_t)(reader->end - reader->next) < size;
    reader->next = reader->failed ? reader->end : reader->next + size;
}

static uint32_t read_number(struct gitindex_reader *reader, size_t size)
{
    const unsigned char *start = reader->next;
    uint32_t number = 0;
    skip(reader, size);
    for (size_t i = 0; !reader->failed && i < size; i++)
        number = number << 8 | start[i];
    return number;
}

/* Seven bits to a byte, and each further byte adds one. */
static size_t read_varying_number(struct gitindex_reader *reader)
{
    uint32_t byte = read_number(reader, 1);
    size_t number = byte & 0x7f;
    while (byte & 0x80) {
        byte = read_number(reader, 1);
        number = (number + 1) << 7 | (byte & 0x7f);
    }
    return number;
}

struct gitindex_reader gitindex_open(const char *bytes, size_t length, size_t hash_size)
{
    struct gitindex_reader reader = {.next = (const unsigned char *)bytes,
                                     .end = (const unsigned char *)bytes + length,
                                     .failed =
                                         length < HEADER_SIZE || memcmp(bytes, "DIRC", 4) != 0,
                                     .hash_size = hash_size};
    skip(&reader, 4);
    reader.version = read_number(&reader, 4);
    reader.left = read_number(&reader, 4);
    reader.failed |= reader.version < 2 || reader.version > 4;
    return reader;
}

bool gitindex_next(struct gitindex_reader *reader, struct gitindex_entry *entry)
{
    if (reader->failed || !reader->left)
        return false;
    reader->left--;
    const unsigned char *start = reader->next;
    skip(reader, 8); /* the time of the last change */
    entry->modified_seconds = read_number(reader, 4);
    entry->modified_nanoseconds = read_number(reader, 4);
    skip(reader, 8); /* device and inode */
    entry->mode = read_number(reader, 4);
    skip(reader, 8); /* owner and group */
    entry->size = read_number(reader, 4);
    entry->object = reader->next;
    skip(reader, reader->hash_size);
    uint32_t flags = read_number(reader, 2);
    entry->has_content =
        !(flags & FLAG_EXTENDED) || !(read_number(reader, 2) & EXTENDED_INTENT_TO_ADD);
    size_t dropped = reader->version == 4 ? read_varying_number(reader) : reader->name_length;
    entry->added = (const char *)reader->next;
    entry->added_length = strnlen(entry->added, (size_t)(reader->end - reader->next));
    skip(reader, entry->added_length + 1);
    reader->failed |= dropped > reader->name_length;
    entry->kept = reader->name_length - dropped;
    reader->name_length = entry->kept + entry->added_length;
    reader->failed |=
        SMALLER(reader->name_length, (size_t)FLAG_NAME_LENGTH) != (flags & FLAG_NAME_LENGTH);
    if (reader->version != 4)
        skip(reader, -(size_t)(reader->next - start) % 8);
    return !reader->failed;
}

bool gitindex_tracks(const char *bytes, size_t length, size_t hash_size, const char *path)
{
    struct gitindex_reader reader = gitindex_open(bytes, length, hash_size);
    /* Of the name before, it is enough to know how much of it agrees with `path`. */
    size_t agreed = 0;
    for (struct gitindex_entry entry; gitindex_next(&reader, &entry);) {
        if (agreed >= entry.kept)
            for (agreed = entry.kept;
                 path[agreed] && path[agreed] == entry.added[agreed - entry.kept];)
                agreed++;
        if (agreed == reader.name_length && !path[agreed])
            return entry.has_content;
    }
    return false;
}

static bool are_alike(const struct gitindex_entry *a, const struct gitindex_entry *b,
                      size_t hash_size)
{
    return a->mode == b->mode && a->has_content == b->has_content && a->kept == b->kept &&
           a->added_length == b->added_length && memcmp(a->added, b->added, a->added_length) == 0 &&
           memcmp(a->object, b->object, hash_size + 2) == 0;
}

static bool list_the_same(const struct buffer *one, const struct buffer *other, size_t hash_size)
{
    struct gitindex_reader first = gitindex_open(buffer_text(one), one->length, hash_size);
    struct gitindex_reader second = gitindex_open(buffer_text(other), other->length, hash_size);
    if (first.left != second.left)
        return false;
    for (struct gitindex_entry a, b; gitindex_next(&first, &a) && gitindex_next(&second, &b);)
        if (!are_alike(&a, &b, hash_size))
            return false;
    return !first.failed && !second.failed;
}

bool gitindex_stage_the_same(const struct buffer *one, const struct buffer *other)
{
    return list_the_same(one, other, GITINDEX_SHA1_SIZE) ||
           list_the_same(one, other, GITINDEX_SHA256_SIZE);
}

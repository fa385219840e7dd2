#include "formats/gitindex.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "formats/gitbytes.h"

#include <endian.h>
#include <fcntl.h>
#include <string.h>

enum {
    MAX_INDEX = 512 * 1024 * 1024,
    MAX_ENTRY = 8 * 1024,
    WINDOW_SIZE = 64 * 1024,
    SIGNATURE_INDEX = 0x44495243, /* "DIRC" */
    SIGNATURE_LINK = 0x6c696e6b,  /* "link" */
    STATUS_SIZE = 40,
    FLAG_NAME_LENGTH = 0xfff,
    FLAG_STAGE_SHIFT = 12,
    FLAG_EXTENDED = 0x4000,
    EXTENDED_INTENT_TO_ADD = 0x2000,
    EXTENDED_SKIP_WORKTREE = 0x4000,
};

/* A file passes through a small window: fresh memory for a large index costs more than reading
 * it, and a mapping would fault if a command cut the file short. */
struct gitindex_reader {
    struct gitbytes bytes;
    int fd; /* -1 once `bytes` holds all that is left */
    unsigned char *window;
    size_t hash_size;
    uint32_t version;
    uint32_t left;               /* entries */
    const unsigned char *object; /* of the entry last read: its hash, and two bytes of flags */
    size_t name_length;
    char name[MAX_ENTRY];
};

static void refill(struct gitindex_reader *reader)
{
    size_t kept = gitbytes_left(&reader->bytes);
    if (reader->fd < 0 || kept >= MAX_ENTRY || reader->bytes.failed)
        return;
    memmove(reader->window, reader->bytes.next, kept);
    ssize_t got = read(reader->fd, reader->window + kept, WINDOW_SIZE - kept);
    reader->bytes = gitbytes_of(reader->window, kept + (size_t)LARGER(got, 0));
    if (got <= 0)
        fd_close(&reader->fd);
}

static void read_header(struct gitindex_reader *reader)
{
    refill(reader);
    bool is_index = gitbytes_number(&reader->bytes, 4) == SIGNATURE_INDEX;
    reader->version = (uint32_t)gitbytes_number(&reader->bytes, 4);
    reader->left = (uint32_t)gitbytes_number(&reader->bytes, 4);
    reader->bytes.failed |= !is_index || reader->version < 2 || reader->version > 4;
}

/* In version 4, a name drops some bytes of the one before it and adds others. */
static const char *read_name(struct gitindex_reader *reader)
{
    struct gitbytes *bytes = &reader->bytes;
    uint64_t dropped = reader->version == 4 ? gitbytes_varint(bytes) : reader->name_length;
    const char *added = (const char *)bytes->next;
    size_t length = strnlen(added, gitbytes_left(bytes));
    size_t kept = reader->name_length - dropped;
    gitbytes_take(bytes, length + 1);
    bytes->failed |= dropped > reader->name_length || kept + length >= sizeof reader->name;
    reader->name_length = kept + length;
    if (bytes->failed || reader->version != 4)
        return added;
    memcpy(reader->name + kept, added, length + 1);
    return reader->name;
}

/* False at the end, and where the index does not read. */
static bool read_entry(struct gitindex_reader *reader, struct gitindex_entry *entry)
{
    struct gitbytes *bytes = &reader->bytes;
    if (!reader->left)
        return false;
    reader->left--;
    refill(reader);
    const unsigned char *start = gitbytes_take(bytes, STATUS_SIZE + reader->hash_size).next;
    uint64_t flags = gitbytes_number(bytes, 2);
    uint64_t extended = flags & FLAG_EXTENDED ? gitbytes_number(bytes, 2) : 0;
    const char *name = read_name(reader);
    bytes->failed |=
        SMALLER(reader->name_length, (size_t)FLAG_NAME_LENGTH) != (flags & FLAG_NAME_LENGTH);
    if (reader->version != 4)
        gitbytes_take(bytes, -(size_t)(bytes->next - start) % 8);
    if (bytes->failed)
        return false;
    uint32_t status[STATUS_SIZE / 4];
    memcpy(status, start, sizeof status);
    reader->object = start + STATUS_SIZE;
    *entry = (struct gitindex_entry){.name = name,
                                     .changed_seconds = be32toh(status[0]),
                                     .changed_nanoseconds = be32toh(status[1]),
                                     .modified_seconds = be32toh(status[2]),
                                     .modified_nanoseconds = be32toh(status[3]),
                                     .inode = be32toh(status[5]),
                                     .mode = be32toh(status[6]),
                                     .size = be32toh(status[9]),
                                     .stage = flags >> FLAG_STAGE_SHIFT & 3,
                                     .has_content = !(extended & EXTENDED_INTENT_TO_ADD),
                                     .may_be_missing = extended & EXTENDED_SKIP_WORKTREE};
    return true;
}

/* Among the extensions after the entries, the one that makes the index a split one; else empty. */
static struct gitbytes find_link(struct gitbytes rest, size_t hash_size)
{
    while (gitbytes_left(&rest) > hash_size) {
        bool is_link = gitbytes_number(&rest, 4) == SIGNATURE_LINK;
        struct gitbytes content = gitbytes_take(&rest, gitbytes_number(&rest, 4));
        if (is_link)
            return content;
    }
    return gitbytes_take(&rest, 0);
}

/* Compressed as EWAH: a marker word gives a run of uniform words, and a count of literal ones. */
struct bitmap {
    struct gitbytes words;
    uint64_t uniform_word;
    uint64_t uniform_left;
    uint64_t literal_left;
    uint64_t word;
    uint64_t position;
};

static struct bitmap take_bitmap(struct gitbytes *bytes)
{
    gitbytes_take(bytes, 4); /* the number of bits */
    struct bitmap bitmap = {.words = gitbytes_take(bytes, 8 * gitbytes_number(bytes, 4))};
    gitbytes_take(bytes, 4); /* the place of the last marker */
    return bitmap;
}

static uint64_t next_word(struct bitmap *bitmap)
{
    while (!bitmap->uniform_left && !bitmap->literal_left) {
        if (!gitbytes_left(&bitmap->words))
            return 0;
        uint64_t marker = gitbytes_number(&bitmap->words, 8);
        bitmap->uniform_word = marker & 1 ? UINT64_MAX : 0;
        bitmap->uniform_left = marker >> 1 & UINT32_MAX;
        bitmap->literal_left = marker >> 33;
    }
    if (bitmap->uniform_left) {
        bitmap->uniform_left--;
        return bitmap->uniform_word;
    }
    bitmap->literal_left--;
    return gitbytes_number(&bitmap->words, 8);
}

static bool next_bit(struct bitmap *bitmap)
{
    if (bitmap->position % 64 == 0)
        bitmap->word = next_word(bitmap);
    return bitmap->word >> bitmap->position++ % 64 & 1;
}

struct gitindex_walk {
    struct arena *arena;
    const char *folder;
    size_t hash_size;
    const struct gitindex_visitor *visitor;
    /* A split index's entries without a name, which replace some of the shared index's. */
    VECTOR(struct gitindex_entry) replacements;
};

static void close_reader(struct gitindex_reader *reader)
{
    fd_close(&reader->fd);
}

/* False if there is no such file. */
static bool open_reader(struct gitindex_walk *walk, const char *name,
                        struct gitindex_reader *reader)
{
    reader->window = arena_alloc(walk->arena, WINDOW_SIZE);
    reader->bytes = gitbytes_of(reader->window, 0);
    reader->hash_size = walk->hash_size;
    reader->fd = file_open_no_links(AT_FDCWD, path_join(walk->arena, walk->folder, name),
                                    O_RDONLY | O_NONBLOCK | O_NOCTTY);
    if (reader->fd < 0 && errno == ENOENT)
        return false;
    struct stat status;
    reader->bytes.failed = reader->fd < 0 || fstat(reader->fd, &status) < 0 ||
                           !S_ISREG(status.st_mode) || status.st_size > MAX_INDEX;
    read_header(reader);
    return true;
}

static bool is_past(const struct gitindex_walk *walk, const struct gitindex_entry *entry)
{
    return walk->visitor->last && strcmp(entry->name, walk->visitor->last) > 0;
}

static bool walk_shared(struct gitindex_walk *walk, struct gitbytes link)
{
    const char *hash = gitbytes_hex(walk->arena, gitbytes_take(&link, walk->hash_size));
    if (!hash[strspn(hash, "0")])
        return true;
    struct bitmap deleted = take_bitmap(&link);
    struct bitmap replaced = take_bitmap(&link);
    __attribute__((cleanup(close_reader))) struct gitindex_reader reader = {0};
    if (!open_reader(walk, arena_format(walk->arena, "sharedindex.%s", hash), &reader))
        return false;
    size_t used = 0;
    for (struct gitindex_entry entry; read_entry(&reader, &entry) && !is_past(walk, &entry);) {
        if (next_bit(&replaced)) {
            if (used == walk->replacements.count)
                return false;
            walk->replacements.items[used].name = entry.name;
            entry = walk->replacements.items[used++];
        }
        if (!next_bit(&deleted))
            walk->visitor->visit(walk->visitor->context, &entry);
    }
    return !reader.bytes.failed;
}

/* An index says only at its end whether it is split, so this often spares reading that far. */
static bool may_be_split(const struct gitindex_walk *walk)
{
    struct strings files = dirents_paths(walk->arena, walk->folder, DT_REG);
    EACH (file, &files)
        if (text_starts_with(path_name(*file), "sharedindex."))
            return true;
    return false;
}

bool gitindex_walk(const char *git_folder, size_t hash_size, const struct gitindex_visitor *visitor)
{
    AUTO_ARENA struct arena arena = {0};
    struct gitindex_walk walk = {&arena, git_folder, hash_size, visitor, {0}};
    __attribute__((cleanup(close_reader))) struct gitindex_reader reader = {0};
    if (!open_reader(&walk, "index", &reader))
        return true;
    bool may_stop = !may_be_split(&walk);
    for (struct gitindex_entry entry; read_entry(&reader, &entry);) {
        if (may_stop && is_past(&walk, &entry))
            return true;
        if (*entry.name)
            visitor->visit(visitor->context, &entry);
        else
            PUSH(&arena, &walk.replacements, entry);
    }
    AUTO_BUFFER struct buffer rest = {0};
    buffer_add(&rest, reader.bytes.next, gitbytes_left(&reader.bytes));
    if (reader.bytes.failed || (reader.fd >= 0 && !file_read_fd(reader.fd, MAX_INDEX, &rest)))
        return false;
    struct gitbytes link = find_link(gitbytes_of(buffer_text(&rest), rest.length), hash_size);
    return !link.failed && walk_shared(&walk, link);
}

static bool list_the_same(const struct buffer *one, const struct buffer *other, size_t hash_size)
{
    struct gitindex_reader first = {
        .bytes = gitbytes_of(buffer_text(one), one->length), .fd = -1, .hash_size = hash_size};
    struct gitindex_reader second = {
        .bytes = gitbytes_of(buffer_text(other), other->length), .fd = -1, .hash_size = hash_size};
    read_header(&first);
    read_header(&second);
    if (first.left != second.left)
        return false;
    for (struct gitindex_entry a, b; read_entry(&first, &a) && read_entry(&second, &b);)
        if (a.mode != b.mode || a.has_content != b.has_content || !text_equal(a.name, b.name) ||
            memcmp(first.object, second.object, hash_size + 2) != 0)
            return false;
    struct gitbytes a = find_link(first.bytes, hash_size);
    struct gitbytes b = find_link(second.bytes, hash_size);
    return !a.failed && !b.failed && gitbytes_left(&a) == gitbytes_left(&b) &&
           memcmp(a.next, b.next, gitbytes_left(&a)) == 0;
}

bool gitindex_stage_the_same(const struct buffer *one, const struct buffer *other)
{
    return list_the_same(one, other, GIT_SHA1_SIZE) || list_the_same(one, other, GIT_SHA256_SIZE);
}

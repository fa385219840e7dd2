/* Reads git's index, versions 2 to 4. The bytes may be hostile. */
#pragma once

#include "util/buffer.h"

enum { GITINDEX_SHA1_SIZE = 20, GITINDEX_SHA256_SIZE = 32 };

struct gitindex_reader {
    const unsigned char *next;
    const unsigned char *end;
    bool failed;
    size_t hash_size;
    uint32_t version;
    uint32_t left; /* entries */
    size_t name_length;
};

struct gitindex_entry {
    /* Its name is the first `kept` bytes of the one before it, then `added`. */
    size_t kept;
    const char *added;
    size_t added_length;
    uint32_t modified_seconds;
    uint32_t modified_nanoseconds;
    uint32_t mode;
    uint32_t size;
    bool has_content;
    const void *object; /* its hash, and two bytes of flags */
};

struct gitindex_reader gitindex_open(const char *bytes, size_t length, size_t hash_size);
/* False at the end, and where the index does not read; then `failed` is set. */
bool gitindex_next(struct gitindex_reader *reader, struct gitindex_entry *entry);
/* Whether it lists `path`, which starts at the top of the checkout, with content. */
bool gitindex_tracks(const char *bytes, size_t length, size_t hash_size, const char *path);
/* Whether both stage the same things, whatever they have cached about the files. */
bool gitindex_stage_the_same(const struct buffer *one, const struct buffer *other);

/* The stored form of a checkpoint's description and listing.
 *
 *   "qodersbx checkpoint 1\n"     the format's version
 *   time, flags, reason, base, the archives' count and numbers, the items' count
 *   records                       0 START COUNT: these items of the base listing
 *                                 1 ITEM: see put_item()
 *   checksum                      of all the above; 8 bytes, little-endian
 *
 * Numbers are LEB128. A text is its length and its bytes. A base has the same form, with no base
 * of its own. */
#pragma once

#include "checkpoint/listing.h"
#include "util/buffer.h"
#include "util/error.h"

enum { MANIFEST_VERSION = 1 };

struct numbers {
    uint64_t *items;
    size_t count;
    size_t capacity;
};

struct manifest {
    uint64_t number; /* the checkpoint's id; in the file's name */
    uint64_t time;
    bool half_undone; /* saved in the middle of an undo */
    const char *reason;
    uint64_t base; /* 0: none */
    struct numbers archives;
    struct listing listing;
    struct listing base_listing; /* shares its items with `listing` */
};

/* Returns how many items were written out in full. */
size_t manifest_write(const struct manifest *manifest, struct buffer *out);
/* Reads all but the listings. A later format sets the error's code to ENOTSUP. */
bool manifest_read_head(struct arena *arena, const struct buffer *bytes, struct manifest *manifest,
                        struct error *error);
/* After manifest_read_head() on the same bytes, and with `base_listing` in place. */
bool manifest_read_listing(struct arena *arena, const struct buffer *bytes,
                           struct manifest *manifest, struct error *error);

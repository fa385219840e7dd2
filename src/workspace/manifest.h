/* The stored form of a checkpoint's description and listing.
 *
 *   "qodersbx checkpoint 2\n"     the format's version
 *   time, flags, reason, base, the archives' count and numbers
 *   last use, folder, deleted     not in format 1
 *   checksum                      of the above, as a number; not in format 1
 *   the items' count
 *   records                       0 START COUNT: these items of the base listing
 *                                 1 ITEM: see put_item()
 *   checksum                      of all the above; 8 bytes, little-endian
 *
 * Numbers are LEB128. A text is its length and its bytes. A base has the same form, with no base
 * of its own. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "workspace/listing.h"

enum { MANIFEST_VERSION = 2 };

struct numbers {
    VECTOR(uint64_t);
};

/* Tells a project's folder from another at the same path. A device's number would change over a
 * reboot. */
struct folder_id {
    uint64_t inode;
    uint64_t born_ns; /* 0 where the file system does not say */
};

struct manifest {
    uint64_t number; /* the checkpoint's id; in the file's name */
    uint64_t time;
    bool half_undone;   /* saved in the middle of an undo */
    bool opens_session; /* an agent or a warm sandbox started from it */
    uint64_t last_used; /* when it last stood before a command or an undo; 0: never */
    const char *reason;
    struct folder_id folder; /* zero in format 1 */
    /* The files that the checkpoint before it holds, and that were gone by this one. */
    uint64_t deleted;
    const char *first_deleted;
    uint64_t base; /* 0: none */
    struct numbers archives;
    struct listing listing;
    struct listing base_listing; /* shares its items with `listing` */
    /* Not stored. */
    bool is_foreign; /* taken of another folder that once was at the workspace's path */
    bool keeps_base; /* however it has outgrown that */
};

/* Returns how many items were written out in full. */
size_t manifest_write(const struct manifest *manifest, struct buffer *out);
/* Reads all but the listings, for which the file's start may do. A later format sets the error's
 * code to ENOTSUP. */
bool manifest_read_head(struct arena *arena, const struct buffer *bytes, struct manifest *manifest,
                        struct error *error);
/* After manifest_read_head() on the same bytes, and with `base_listing` in place. */
bool manifest_read_listing(struct arena *arena, const struct buffer *bytes,
                           struct manifest *manifest, struct error *error);

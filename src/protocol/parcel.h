/* Files on their way to or from another machine: a stream of entries, the last of which is
 * PARCEL_END. A file's entry is followed by pieces, each with its length, up to an empty one.
 * The reader trusts nothing in it. */
#pragma once

#include "base/error.h"
#include "protocol/wire.h"

enum { PARCEL_PIECE = 65536, PARCEL_MAX_PATH = 4000 };

/* Makes init's program the courier, which is the other end. Then follow a verb, a folder, and for
 * the last two a generation of its memory, and the names of folders that stay where they are made.
 */
#define COURIER_OPTION "--courier"
#define COURIER_FURNISH "furnish"
#define COURIER_TAKE "take"
#define COURIER_GIVE "give"

enum parcel_kind {
    PARCEL_END,
    PARCEL_FILE,
    PARCEL_FOLDER,
    PARCEL_LINK,
    PARCEL_REMOVED,
    PARCEL_LEFT, /* it has changed, and does not come */
};

struct parcel_entry {
    enum parcel_kind kind;
    const char *path; /* relative, with no empty part, "." or ".." */
    const char *target;
    uint32_t mode; /* only permissions */
    int64_t mtime_ns;
    bool stays; /* what happens to it, or in it, is not to come back */
};

struct parcel {
    int fd;
    /* For a descriptor that does not block: waits until it is ready, or fails. */
    bool (*await)(void *context, bool writes, struct error *error);
    void *context;

    uint64_t bytes; /* so far */
    struct buffer held;
    size_t taken;
};

/* A file's bytes come from `fd` or, with -1, from `text`. PARCEL_END sends all that is held. */
bool parcel_put(struct parcel *parcel, const struct parcel_entry *entry, int fd,
                const struct buffer *text, struct error *error);
bool parcel_get(struct arena *arena, struct parcel *parcel, struct parcel_entry *entry,
                struct error *error);
/* Makes the entry under `root`, in the place of what is there. It follows no link. With -1 it only
 * reads past a file's bytes. One of the two is due after each parcel_get(). */
bool parcel_unpack(struct parcel *parcel, int root, const struct parcel_entry *entry,
                   struct error *error);
void parcel_free(struct parcel *parcel);

/* Of a file that is being unpacked. */
#define PARCEL_DRAFT ".qodersbx-draft"
#define PARCEL_CUT "the transfer was cut off"

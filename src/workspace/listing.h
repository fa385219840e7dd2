/* What a workspace holds, or held: one item for each file, folder and link. */
#pragma once

#include "base/memory.h"

#include <sys/stat.h>

enum { LISTING_MAX_PATH = 16 * 1024, LISTING_MAX_DEPTH = 1024, LISTING_SECOND = 1000000000 };

/* Why an item's content is not saved. The numbers are stored. */
enum omission {
    OMIT_NOTHING = 0,
    OMIT_HIDDEN = 1,
    OMIT_VCS = 2,
    OMIT_GENERATED = 3,
    OMIT_SPECIAL = 4, /* a socket or a device */
    /* From here on the user is told. */
    OMIT_TOO_LARGE = 5,
    OMIT_OVER_TOTAL = 6,
    OMIT_UNREADABLE = 7,
    OMIT_TOO_DEEP = 8,
    OMIT_NO_SPACE = 9,
    OMIT_DEAD_MOUNT = 10, /* nothing in it can be harmed either; never touch its path */
    OMIT_LAST = OMIT_DEAD_MOUNT,
};

/* Where a file's bytes are stored. */
struct extent {
    uint64_t archive; /* 0: nowhere yet */
    uint64_t offset;
    uint64_t checksum;
};

struct span {
    uint64_t start;
    uint64_t length;
};

/* Where a sparse file has data, in ascending order. The archive holds these end to end. */
struct spans {
    VECTOR(struct span);
    uint64_t bytes;
};

struct item {
    const char *path;   /* below the workspace, which is "" */
    const char *target; /* of a link */
    /* These six are zero but for regular files. */
    uint64_t size;
    uint64_t inode;
    int64_t mtime_ns;
    int64_t ctime_ns;
    struct extent extent;
    struct spans *spans; /* NULL unless it has holes */
    /* By name: the name, a NUL, the value's length in 4 bytes, little-endian, and the value. */
    const char *attributes;
    uint32_t attributes_length;
    uint32_t mode;
    uint32_t uid;
    uint32_t gid;
    uint8_t omission;        /* an omitted folder has no items under it */
    bool attributes_unknown; /* format 1 did not record them */
    bool hard_linked;
    bool recent; /* written so shortly before it was seen that a further edit may keep its times */
    /* Not stored. */
    bool secret; /* hidden from commands, and listed only because a checkpoint holds it */
    bool stored; /* an earlier archive has it as it is */
};

/* In the order of listing_order(), so that a folder is followed by all that it holds. */
struct listing {
    VECTOR(struct item *);
};

static inline bool listing_is_folder(const struct item *item)
{
    return item && S_ISDIR(item->mode);
}

int listing_order(const char *a, const char *b);
/* For qsort() over a listing's items. */
int listing_order_items(const void *a, const void *b);
/* For walking two listings side by side. One that is at its end comes last. */
int listing_order_at(const struct listing *a, size_t i, const struct listing *b, size_t j);
/* The index of `path`, or of the first item that comes after it. */
size_t listing_seek(const struct listing *listing, const char *path);
struct item *listing_find(const struct listing *listing, const char *path);
/* The same for ascending paths, in one pass. `*position` starts at 0 and is left at the item. */
struct item *listing_follow(const struct listing *listing, size_t *position, const char *path);
/* Whether `path` lies strictly under `folder`. */
bool listing_is_under(const char *path, const char *folder);
/* The same, or `path` is the folder. */
bool listing_is_within(const char *path, const char *folder);
/* The folder that holds `path`. */
const char *listing_parent(struct arena *arena, const char *path);
/* The index after the item at `index` and all that it holds. */
size_t listing_skip(const struct listing *listing, size_t index);

/* A time in nanoseconds, as items have it. */
int64_t listing_time(struct timespec time);
/* Fills in all that `status` tells. */
void listing_describe(struct item *item, const struct stat *status);
/* Whether it is a regular file whose bytes belong in an archive. */
bool listing_has_content(const struct item *item);
/* Whether the file's status proves that nothing of it has changed since it was `saved`. */
bool listing_is_untouched(const struct item *saved, const struct item *present);
bool listing_same_attributes(const struct item *a, const struct item *b);
/* Its size without its holes. */
uint64_t listing_held(const struct item *item);
/* About how much space it takes in an archive. */
uint64_t listing_cost(const struct item *item);
/* Its path for a message. */
const char *listing_name(const struct item *item);
/* Whether one of the path's components is a version-control folder's name. */
bool listing_in_vcs(const char *path);

/* Bringing a set of changes into the user's folder, all or nothing.
 *
 * Every new file is first made in full under a spare name. Only then do renames put them in place,
 * and each path must be found as the caller saw it. A failure takes all back; after a kill,
 * journal_recover() does. The caller has saved what is replaced or removed. */
#pragma once

#include "base/error.h"
#include "workspace/listing.h"

/* With no `wanted` the path is removed, and with no `present` it must not exist. A folder is
 * removed only if other changes empty it. */
struct change {
    const struct item *wanted;
    const struct item *present;
    const char *text;    /* the wanted bytes, if they are not the source's */
    const char *same_as; /* a file that stays, or of an earlier change, to make a hard link to */
    bool keeps_time;     /* gets the wanted item's time, not the present time */
    int shortfall;       /* a result: the errno for which it lacks an attribute or its group */
};

struct changes {
    VECTOR(struct change);
};

struct apply_source {
    void *context;
    /* Writes the item's bytes to a new, empty file. */
    bool (*fill)(void *context, const struct item *item, int fd, struct error *error);
    void (*progress)(void *context, size_t done, size_t total);
};

enum apply_result {
    APPLY_DONE,
    APPLY_NOTHING_CHANGED,
    APPLY_UNFINISHED, /* the journal is still there */
};

/* Sorts the changes. `journal` is a file's path outside the folder `root`, which the caller has
 * locked. SIGINT, SIGTERM and SIGHUP wait until the folder is whole, one way or the other. */
enum apply_result apply_changes(int root, const struct changes *changes,
                                const struct apply_source *source, const char *journal,
                                struct error *error);
const char *apply_path(const struct change *change);

/* staging.c */
bool staging_make(const struct apply_source *source, struct change *change, int parent,
                  const char *name, struct error *error);
/* A folder stays open to its owner. Notes a failure in the change; false only on a full disk. */
bool staging_set_attributes(int fd, struct change *change, mode_t allowed);

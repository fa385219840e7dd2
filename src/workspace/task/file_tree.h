/* Listing and copying a tree that a sandbox can change. No link is followed. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "workspace/listing.h"
#include "workspace/safe_path.h"

struct file_tree {
    int root;
    struct map hidden; /* paths that are listed as OMIT_HIDDEN, and not touched; may be empty */
    /* Why an item in the open folder is left out, if it is. May be NULL. */
    enum omission (*look)(void *context, int parent, const struct item *item);
    void *context;
};

/* From the root, which is "", on. What cannot be read is listed with an omission. */
bool file_tree_list(struct arena *arena, const struct file_tree *tree, struct listing *listing,
                    struct error *error);
/* One item as it is now, or NULL with errno set. */
struct item *file_tree_examine(struct arena *arena, struct safe_path *files, const char *path);
/* Sets all that the status tells. */
void file_tree_describe(struct item *item, const struct stat *status);
/* Opens the item's regular file; -1 with errno set if it is gone or of another kind. */
int file_tree_open(struct safe_path *files, const char *path);
/* Whether it is a regular file with just these bytes. */
bool file_tree_holds(struct safe_path *files, const char *path, const struct buffer *bytes);
/* Into a new, empty file. Holes stay holes. */
bool file_tree_copy_bytes(int from, int to);

struct file_copy {
    struct safe_path from;
    struct safe_path to;
    struct buffer bytes;
    bool is_kept; /* the last file was small, and `bytes` holds it */
};

/* Makes the item under `to`, and describes the copy in it. One that has vanished meanwhile, or
 * cannot be read, gets an omission instead. */
bool file_tree_copy(struct file_copy *copy, struct item *item, size_t most_kept,
                    struct error *error);
void file_tree_end_copy(struct file_copy *copy);

#define AUTO_FILE_COPY __attribute__((cleanup(file_tree_end_copy)))

/* Looks through a tree for entries of interest, and follows no link. It notes what each folder
 * held, so that the next walk only has to read the folders that changed. */
#pragma once

#include "base/dirents.h"
#include "policy/plan/draft.h"

enum { WALK_ENTER = 1, WALK_REPORT = 2 };
/* A folder whose path from the root is longer counts as closed. */
enum { WALK_MAX_PATH = 2048 };

struct walk_rules {
    const char *root; /* a real path */
    const char *name; /* that it goes by */
    /* The WALK_ bits for an entry of the folder `fd`, whose name is `folder`. */
    unsigned (*look)(const void *context, int fd, const char *folder, const struct dirent64 *entry);
    const void *context;
};

struct walk_result {
    struct strings found;
    struct strings closed; /* folders that could not be read, and may hold anything */
    const char *notes;
    size_t notes_length;
    size_t entries_noted; /* that had to be read, and need not be again */
    size_t folder_count;
    bool is_watched; /* any change to a folder's entries will reach the watcher */
};

/* `earlier`, which may be NULL, is from a walk with the same rules and the same `watcher`. That is
 * -1, or an inotify descriptor to which each folder that is read is added. */
struct walk_result walk_tree(struct arena *arena, const struct walk_rules *rules,
                             const struct walk_result *earlier, int watcher);
/* The same, with the notes kept in `file`, which are used only under the same `key`. */
struct walk_result walk_tree_cached(struct draft *draft, const struct walk_rules *rules,
                                    const char *file, uint64_t key);

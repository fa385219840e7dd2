/* Looks through a tree for entries of interest, and follows no link. It notes what each folder
 * held, so that the next survey only has to read the folders that changed. */
#pragma once

#include "base/dirents.h"
#include "policy/plan/draft.h"

enum { SURVEY_ENTER = 1, SURVEY_REPORT = 2 };
/* A folder whose path from the root is longer counts as closed. */
enum { SURVEY_MAX_PATH = 2048 };

struct survey_rules {
    const char *root; /* a real path */
    unsigned depth;   /* of the deepest folders that are read; the root's is 0 */
    /* The SURVEY_ bits for an entry of the folder `fd`, whose name is `folder`. */
    unsigned (*look)(const void *context, int fd, const char *folder, const struct dirent64 *entry);
    const void *context;
};

struct survey {
    struct strings found;
    struct strings closed; /* folders that could not be read, and may hold anything */
    const char *notes;
    size_t notes_length;
    size_t entries_noted; /* that had to be read, and need not be again */
    size_t folder_count;
    bool is_watched; /* any change to a folder's entries will reach the watcher */
};

/* `earlier`, which may be NULL, is a survey with the same rules. */
struct survey survey_take(struct arena *arena, const struct survey_rules *rules,
                          const struct survey *earlier);
/* The same, and adds each folder that it reads to the inotify descriptor `watcher`. `earlier` is
 * NULL, or was taken with the same watcher. */
struct survey survey_take_watched(struct arena *arena, const struct survey_rules *rules,
                                  const struct survey *earlier, int watcher);
/* As survey_take(), with the notes kept in `file`, which are used only under the same `key`. */
struct survey survey_take_cached(struct draft *draft, const struct survey_rules *rules,
                                 const char *file, uint64_t key);

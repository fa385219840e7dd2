/* Turning an inventory into a checkpoint. */
#pragma once

#include "workspace/inventory.h"

enum likeness { LIKE_EXACTLY, LIKE_BUT_FOR_TIMES, UNLIKE };

struct save {
    const char *reason;
    bool by_hand;       /* no command or undo follows, so it is not kept for being recent */
    bool is_named;      /* as in struct checkpoint_request */
    bool opens_session; /* as in struct manifest */
    bool disk_is_full;  /* the disk is full: write nothing that can wait */
    uint64_t spared;    /* a checkpoint that must not be pruned, or 0 */
    /* Results. */
    uint64_t number;
    bool is_new; /* else nothing had changed, and the newest stands for it */
};

/* Marks the items that the newest checkpoint already holds as `stored`. */
enum likeness save_match(struct checkpoint_work *work, struct inventory *inventory);
/* How many files of `saved` are gone from `present`. `*first` is set if any is. */
size_t save_count_deleted(const struct listing *saved, const struct listing *present,
                          const char **first);
/* After save_match(). An inventory that failed to be saved can be tried again. */
bool save_inventory(struct checkpoint_work *work, struct inventory *inventory,
                    enum likeness likeness, struct save *save, struct error *error);

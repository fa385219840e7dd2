/* Listing the workspace as it is now. Reads no file's content. */
#pragma once

#include "workspace/omit.h"

enum { INVENTORY_MAX_THREADS = 8 };

struct inventory {
    struct listing listing;
    int64_t started_ns;
    struct arena arenas[INVENTORY_MAX_THREADS];
};

/* Replaces what `inventory` held. `compared` is as in struct omit_rules. The items may share
 * memory with those of the newest checkpoint. */
bool inventory_workspace(struct checkpoint_work *work, const struct listing *compared,
                         struct inventory *inventory, struct error *error);
/* Fills in an item from its status. */
void inventory_describe(const struct inventory *inventory, struct item *item,
                        const struct stat *status);
void inventory_free(struct inventory *inventory);

#define AUTO_INVENTORY __attribute__((cleanup(inventory_free)))

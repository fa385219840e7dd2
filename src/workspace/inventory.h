/* Listing the workspace as it is now. Reads no file's content. */
#pragma once

#include "workspace/omit.h"

enum { INVENTORY_MAX_THREADS = 8 };

struct inventory {
    struct listing listing;
    int64_t started_ns;
    struct arena arenas[INVENTORY_MAX_THREADS];
};

/* Replaces what `survey` held. `newest` and `compared` are as in struct omit_rules. */
bool inventory_workspace(struct checkpoint_work *site, const struct listing *newest,
                         const struct listing *compared, struct inventory *survey,
                         struct error *error);
/* Fills in an item from its status. */
void inventory_describe(const struct inventory *survey, struct item *item,
                        const struct stat *status);
void inventory_free(struct inventory *survey);

#define AUTO_INVENTORY __attribute__((cleanup(inventory_free)))

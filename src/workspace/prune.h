/* Keeping the store within its limits. */
#pragma once

#include "workspace/store.h"

/* Drops old checkpoints, then each file that no remaining one needs. Recent ones go only for lack
 * of space. `spared` (or 0) stays, as do those of an unfinished undo. */
void prune_store(struct store *store, const struct checkpoint_settings *limits, uint64_t spared);

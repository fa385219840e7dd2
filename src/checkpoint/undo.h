/* Putting the workspace back. */
#pragma once

#include "checkpoint/compare.h"

/* Saves the present state, then undoes the comparison's differences that have no obstacle. `*saved`
 * is the checkpoint that takes it back; 0 if there was nothing to do. */
bool undo_comparison(struct site *site, const struct manifest *newest,
                     struct comparison *comparison, uint64_t *saved, struct error *error);

/* Writing a checkpoint's archive. */
#pragma once

#include "workspace/inventory.h"

/* Writes each item that is not `stored` to NUMBER.tar, and notes where. The listing ends up true
 * to the archive, though files change or go meanwhile. With nothing to write there is no archive.
 */
bool pack_inventory(struct checkpoint_work *work, struct inventory *inventory, uint64_t number,
                    struct error *error);

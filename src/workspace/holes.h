/* Sparse files. Only their data is saved and counted. */
#pragma once

#include "workspace/listing.h"

/* Whether it takes less room than its size, and so is worth a look. */
bool holes_suspected(const struct stat *status);
/* Sets the item's spans from the open file, if that has holes. */
void holes_read(struct arena *arena, int fd, struct item *item);
struct spans *holes_copy(struct arena *arena, const struct spans *spans);
/* The item's span of data at `index`; past the last, an empty one at the file's end. */
struct span holes_span(const struct item *item, size_t index);

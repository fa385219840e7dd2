/* Sparse files. Only their data is saved and counted. */
#pragma once

#include "workspace/listing.h"

/* Whether it takes less space than its size, and so is worth a look. */
bool holes_suspected(const struct stat *status);
/* Sets the item's spans from the open file, if that has holes. */
void holes_read(struct arena *arena, int fd, struct item *item);
/* The item's span of data at `index`; past the last, an empty one at the file's end. */
struct span holes_span(const struct item *item, size_t index);

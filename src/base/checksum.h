/* A fast checksum that finds damage in the store. It can be forged, so it never decides that two
 * files are the same. Its values are stored. */
#pragma once

#include "base/base.h"

/* A file is summed in pieces of this size, each continuing from the sum of those before it. */
enum { CHECKSUM_PIECE = 256 * 1024 };

uint64_t checksum_add(uint64_t sum, const void *bytes, size_t length);

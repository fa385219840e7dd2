/* Reads git's index, versions 2 to 4. The bytes may be hostile. */
#pragma once

#include "util/base.h"

enum { GITINDEX_SHA1_SIZE = 20, GITINDEX_SHA256_SIZE = 32 };

/* Whether it lists `path`, which starts at the top of the checkout, with content. */
bool gitindex_tracks(const char *bytes, size_t length, size_t hash_size, const char *path);

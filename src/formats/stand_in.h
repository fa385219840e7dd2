/* What a sandbox gets in place of a key. Pure. */
#pragma once

#include "base/memory.h"

/* A shorter value could not be told from ordinary text in a reply. */
enum { STAND_IN_SHORTEST = 8, STAND_IN_LONGEST = 8 * 1024 };

/* Has the value's length, alphabet and punctuation, its issuer's prefix, and a JWT's claims. The
 * rest follows from the name alone, so it is the same in each run and tells nothing. */
const char *stand_in_make(struct arena *arena, const char *name, const char *value);

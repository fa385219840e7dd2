/* An engine adds what its own settings say, and no list of its options stays complete. So the
 * finished sandbox is held against the plan, from inside, before any command starts. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* Fails on a mount that is neither among `points` nor under one that ends in a slash, on a device
 * beyond the usual ones, and on kernel settings that can be written. `source` says where such
 * things are configured. Call it with the file-system ids of the command. */
bool engine_check(const struct strings *points, bool is_gvisor, const char *source,
                  struct error *error);

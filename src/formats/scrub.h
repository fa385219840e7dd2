/* Takes the credentials out of a file of KEY = VALUE lines, such as git's configuration. */
#pragma once

#include "base/memory.h"

/* Returns `text` itself if it holds none. */
const char *scrub_config(struct arena *arena, const char *text);

/* Takes the credentials out of a file of KEY = VALUE lines, such as git's configuration. */
#pragma once

#include "base/memory.h"

/* Returns `text` itself if it holds none. */
const char *scrub_config(struct arena *arena, const char *text);
/* The text without the logins of its URLs, and with WITHHELD for each part of their paths that
 * looks like a token. NULL if a login cannot be told from the host. */
const char *scrub_urls(struct arena *arena, const char *text);

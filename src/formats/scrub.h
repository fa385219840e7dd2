/* Takes the credentials out of a file of KEY = VALUE lines, such as git's configuration. */
#pragma once

#include "base/memory.h"

#define SCRUB_MARK "WITHHELD"

/* Returns `text` itself if it holds none. */
const char *scrub_config(struct arena *arena, const char *text);
/* The text without the logins of its URLs, and with SCRUB_MARK for each part of their paths that
 * looks like a token. NULL if one has a query, or a login that cannot be told from the host. */
const char *scrub_urls(struct arena *arena, const char *text);
/* Whether a URL in it has a login. In a web address, a user name alone counts. */
bool scrub_has_login(struct arena *arena, const char *text);
/* Whether it has an @ that may end a login, as in user:password@host. Tools take many more forms
 * of an address than a URL's. */
bool scrub_may_have_login(const char *text);

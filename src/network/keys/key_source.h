/* Where a key's value comes from: its variable, or else its command, which runs on the host. */
#pragma once

#include "policy/settings/key_grant.h"

/* NULL on an error, whose code is ENOENT if the key is simply not there. */
const char *key_source_read(struct arena *arena, const struct settings *settings,
                            const struct key_grant *grant, struct error *error);
/* With the full network: points `*settings` to a copy that sets each key's variable to the output
 * of its command. */
void key_source_expose(struct arena *arena, const struct settings **settings);

/* Between these two calls, no copy of this process has the keys that its variables hold. */
struct key_stash {
    VECTOR(char *) places;
    char *pages;
    size_t size;
};

bool key_source_hide(struct arena *arena, const struct settings *settings, struct key_stash *stash,
                     struct error *error);
void key_source_restore(struct key_stash *stash);

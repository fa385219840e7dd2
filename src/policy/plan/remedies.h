/* The table config/remedies.txt: options that suit a path or a host better than the general ones.
 */
#pragma once

#include "policy/settings/settings.h"

struct remedy {
    const char *target;  /* what the row names: the path, or a folder above it */
    const char *options; /* NULL if no row fits */
};

/* `path` is a clean path of the host. Reads nothing from the disk. */
struct remedy remedies_for_path(struct arena *arena, const struct settings *settings,
                                const char *path);
const char *remedies_for_host(struct arena *arena, const struct settings *settings,
                              const char *name);

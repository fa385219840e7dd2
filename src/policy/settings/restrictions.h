/* What Qoder CLI's own keys forbid: permissions.deny, for files, and
 * security.environmentVariableRedaction.blocked. They only restrict, so they hold in every file and
 * are no part of trust. */
#pragma once

#include "policy/settings/expand.h"

/* Adds what the layer's file forbids to `settings`. A rule's path starts at `expansion->base`. */
bool restrictions_add(struct arena *arena, const struct path_expansion *expansion,
                      const struct layer *layer, struct settings *settings, struct error *error);

/* Our entry among the hooks in an agent's settings. */
#pragma once

#include "agent/protocol.h"

/* Leaves one entry that runs `program`, or with NULL none. All other text stays as it is. */
bool registry_set(struct arena *arena, const struct protocol *protocol, const char *path,
                  const char *program, bool *changed, struct error *error);

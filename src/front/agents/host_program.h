/* A program that is installed on the host, such as an agent or an MCP server, and is to run inside.
 */
#pragma once

#include "policy/settings/settings.h"

/* NULL if it is not there, or lies on a part of PATH that a sandbox can write. */
const char *host_program_find(struct arena *arena, const struct settings *settings,
                              const char *name);
/* Whether the sandbox will have the host's programs. `path` may be NULL. */
bool host_program_is_used(struct arena *arena, const struct settings *settings, const char *path);
/* Grants it, and picks only backends that can run it. */
void host_program_show(struct arena *arena, struct settings *settings, const char *path);

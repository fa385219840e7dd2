/* Where SANDBOX is set: whether a sandbox is still to be started. Many programs use that name, so
 * it proves nothing by itself. */
#pragma once

#include "policy/settings/settings.h"

/* The line that says why the command runs directly, or NULL if it gets a sandbox. */
const char *nesting_reason(struct arena *arena, const struct settings *settings);

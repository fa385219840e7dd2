/* Where the managed policy requires rules, an agent starts only if its commands will meet them. */
#pragma once

#include "policy/settings/preset.h"

/* For an agent that is confined whole, or not at all. `preset` is zeroed if it has none, and
 * `is_hosts` says that it runs among this machine's programs. */
bool required_hook_check(struct arena *arena, const struct settings *settings,
                         const struct preset *preset, const char *name, bool is_hosts,
                         struct error *error);

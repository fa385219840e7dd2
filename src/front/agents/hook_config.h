/* Our entry among the hooks in an agent's settings. */
#pragma once

#include "formats/json.h"
#include "front/agents/hook_protocol.h"

enum { HOOK_CONFIG_MAX_BYTES = 16 << 20 };

/* Whether a hook's command, which may be NULL, is ours. */
bool hook_config_is_ours(struct arena *arena, const struct hook_protocol *protocol,
                         const char *command);
/* How an entry of ours lets a command past, as in "its matcher leaves tools out"; or NULL. */
const char *hook_config_find_flaw(struct arena *arena, const struct hook_protocol *protocol,
                                  const struct json *group, const struct json *handler);

enum hook_config_change {
    HOOK_CONFIG_UNCHANGED,
    HOOK_CONFIG_ADDED,
    HOOK_CONFIG_UPDATED,
    HOOK_CONFIG_REMOVED
};

/* Leaves, for each of our events, one entry that runs `program`, or with NULL none. All other text
 * stays as it is. */
bool hook_config_set(struct arena *arena, const struct hook_protocol *protocol, const char *path,
                     const char *program, enum hook_config_change *change, struct error *error);

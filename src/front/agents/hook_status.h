/* Whether an agent that is started in this folder would send its commands through our hook. */
#pragma once

#include "front/agents/hook_protocol.h"

struct hook_status {
    struct strings reasons; /* why not, each with its remedy; none if the hook is in force */
    struct strings notes;   /* what could not be found out */
    struct strings managed; /* if it is the administrator's: its file, and its program */
};

/* May start the agent, outside the project, to ask it. */
struct hook_status hook_status_find(struct arena *arena, const struct hook_protocol *protocol,
                                    const struct settings *settings);
/* Whether the user's settings name the hook, even if they cannot be parsed. */
bool hook_status_is_installed(struct arena *arena, const struct hook_protocol *protocol);

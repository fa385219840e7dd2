/* Readies an agent that is confined whole: its hook, its arguments, and lines on what it lacks. */
#pragma once

#include "policy/settings/preset.h"

struct whole_agent {
    struct arena *arena;
    struct settings *settings;
    struct preset *preset; /* zeroed if there is none; its arguments are completed */
    const char *name;
    struct strings *words; /* the user's, from the agent's name on */
    bool is_hosts;         /* the program is this machine's, and not an image's */
};

bool whole_agent_prepare(const struct whole_agent *agent, struct error *error);

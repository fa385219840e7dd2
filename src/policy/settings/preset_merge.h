/* Adds what a run's presets hold to its merged settings. They never replace a value. */
#pragma once

#include "policy/settings/layer.h"

struct preset_key {
    struct setting text;
    bool is_overruled; /* its hosts are not to be allowed */
};

struct preset_merge {
    struct arena *arena;
    struct layer *merged;
    struct settings *settings; /* gets the login folders */
    struct strings warned;     /* presets that need no warning */

    struct strings names;
    struct strings files;        /* of the user's own presets */
    struct setting_list domains; /* the allowed ones, which weigh less than the user's own */
    struct setting_list requests;
    VECTOR(struct preset_key) keys;
};

/* The presets that `merged` names, and that of `agent`, which may be NULL or have none. */
bool preset_merge_add_presets(struct preset_merge *to, const char *agent, struct error *error);

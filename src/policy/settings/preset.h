/* Presets: named bundles of paths, variables and domains. Ours are in config/presets; the user's
 * own, which come first, in qodersbx/presets under the folder of their settings. */
#pragma once

#include "formats/json.h"
#include "policy/settings/layer.h"

struct preset {
    const char *name;
    const char *description;
    const char *warning; /* what it hands over, or NULL */
    /* Of an agent; else NULL. */
    const char *program;
    const char *install;      /* the command that installs it */
    struct strings arguments; /* come first when it is confined whole */
    bool ignores_shell;       /* finds its shell by neither SHELL nor PATH */

    struct strings login_variables; /* each is set to the folder in which the login lasts */
    const char *file;               /* NULL for one of ours */
    struct layer *layer;
    const struct json *header; /* for agent_setup.h */
};

/* Both are sorted names. */
struct strings preset_names(struct arena *arena);
struct strings preset_agents(struct arena *arena);
bool preset_load(struct arena *arena, const char *name, struct preset *preset, struct error *error);
/* By the preset's name, or its program's name or path. If there is none, the error has the code
 * ENOENT, and lists the agents. */
bool preset_find_agent(struct arena *arena, const char *word, struct preset *preset,
                       struct error *error);
/* A text as a preset may write it: a string, a list of lines, or an object that stands for its
 * JSON.
 */
const char *preset_text(struct arena *arena, const struct json *value);

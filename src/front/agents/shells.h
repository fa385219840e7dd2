/* The sh, bash and zsh of an agent on the host. Each is a script that calls
 * `qodersbx --as-shell FOLDER NAME ARG...`, and the folder holds the settings of the start. */
#pragma once

#include "policy/settings/settings.h"

#define SHELLS_FLAG "--as-shell"

struct shells {
    const char *folder;
    int lock; /* the agent inherits it, so no other start takes the folder for a leftover */
};

/* Writes the folder, and puts it into this process's SHELL and PATH. */
bool shells_make(struct arena *arena, const struct settings *settings, struct shells *shells,
                 struct error *error);
void shells_remove(struct shells *shells);
bool shells_load(struct arena *arena, const char *folder, struct settings *settings,
                 struct error *error);
/* The real shell, if `program` is a script that would look for one on PATH; else NULL. */
const char *shells_interpreter(struct arena *arena, const struct settings *settings,
                               const char *program);

/* How each agent asks a hook before a shell command, and where it keeps its hooks. */
#pragma once

#include "settings/settings.h"

struct protocol {
    const char *name;
    const char *event;
    const char *shell_tool;
    const char *other_tool;       /* runs a shell command only if its input has one; or NULL */
    const char *input_key;        /* of the rewritten input, in hookSpecificOutput */
    bool needs_allow;             /* it takes a rewritten input only with that decision */
    bool keeps_folder;            /* its model expects a cd to last */
    const char *project_variable; /* NULL: the project is found from the request's cwd */

    const char *folder_variable; /* moves the folder, or with `moves_home` the home that holds it */
    bool moves_home;
    const char *folder;
    const char *file;
    const char *advice; /* what is left to do after --install, or NULL */
};

/* NULL, with an error that lists the names, if there is none. */
const struct protocol *protocol_find(struct arena *arena, const char *name, struct error *error);
/* The real path of the user's file that holds the hooks. It need not exist. */
const char *protocol_settings_file(struct arena *arena, const struct protocol *protocol);
/* Those files, of any agent, that a link puts within a sandbox's reach: think of a repository of
 * dot files. Their hooks run on the host. */
struct strings protocol_exposed_files(struct arena *arena, const struct settings *settings);

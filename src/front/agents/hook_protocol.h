/* How each agent asks a hook before a shell command, and where it keeps its hooks. */
#pragma once

#include "policy/settings/settings.h"

/* The hook blocks after this long, which is before any agent gives up on it and runs the command.
 */
enum { HOOK_DEADLINE_S = 20 };

#define HOOK_START_EVENT "SessionStart"

struct hook_check;

struct hook_protocol {
    const char *name;
    const char *program;
    void (*check_hooks)(struct hook_check *check);
    void (*read_rules)(struct hook_check *check);
    /* Confined, it cannot save in its settings that a folder is trusted. May be NULL. */
    void (*carry_trust)(struct hook_check *check, struct settings *settings);
    const char *event;
    const char *end_event; /* of each turn */
    const char *shell_tool;
    const char *other_tool;       /* runs a shell command only if its input has one; or NULL */
    const char *input_key;        /* of the rewritten input, in hookSpecificOutput */
    const char *rewriting_word;   /* marks a hook that rewrites, where that key is too common */
    bool needs_allow;             /* it takes a rewritten input only with that decision */
    bool decides;                 /* the hook's "allow" and "ask" stand for the user's rules */
    bool takes_patches;           /* it applies "apply_patch <<EOF" itself */
    bool keeps_folder;            /* its model expects a cd to last */
    const char *project_variable; /* NULL: it starts the hook in the project */
    bool has_on_failure;          /* it can be told to block when a hook fails or times out */
    unsigned timeout_per_second;  /* the unit of a hook's "timeout" */

    const char *folder_variable; /* moves the folder, or with `moves_home` the home that holds it */
    bool moves_home;
    const char *(*find_folder)(struct arena *arena); /* in place of those two */
    const char *folder;
    const char *file;
    const char *file_switch; /* a variable that, when on, makes it read `switched_file` */
    const char *switched_file;
    bool takes_comments;      /* in its settings */
    bool wants_root_as_owner; /* of its managed settings */
    const char *differences;  /* what is not as without the hook */
    const char *advice;       /* what is left to do after --install, or NULL */
};

/* Ends with a NULL name. */
extern const struct hook_protocol hook_protocol_list[];

/* NULL, with an error that lists the names, if there is none. */
const struct hook_protocol *hook_protocol_find(struct arena *arena, const char *name,
                                               struct error *error);
/* Whether agents take this value of a variable, which may be NULL, for "on". */
bool hook_protocol_is_on(const char *value);
/* The real path of the user's folder of settings. It need not exist. */
const char *hook_protocol_settings_folder(struct arena *arena,
                                          const struct hook_protocol *protocol);
/* The same, of the file that holds the hooks. */
const char *hook_protocol_settings_file(struct arena *arena, const struct hook_protocol *protocol);
/* Those files, of any agent, that a link puts within a sandbox's reach: think of a repository of
 * dot files. Their hooks run on the host. */
struct strings hook_protocol_exposed_files(struct arena *arena, const struct settings *settings);

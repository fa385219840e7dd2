/* The options that run, exec, plan, doctor, why and agent share, and the settings that follow. */
#pragma once

#include "policy/settings/settings.h"

/* An option of one subcommand alone. Set `present` for a switch, `value` if it takes one, or both
 * if it may have one after "=". */
struct own_option {
    const char *name; /* "--json" */
    bool *present;
    const char **value;
    struct strings *values; /* in place of `value`, if it may be repeated */
};

struct invocation {
    struct settings settings;
    struct strings words;    /* all that follows the options */
    const char *script;      /* -c */
    struct strings inserted; /* as in struct run_request, as is the next */
    const char *epilogue;
    bool dry_run;
    bool yes;
    bool escalate;
    bool here; /* the command runs in the current folder, or not at all */
};

enum options_trait {
    /* The words are no command, so options may follow them: "undo src --dry-run". */
    OPTIONS_AMONG_WORDS = 1,
    /* The workspace is given to no sandbox, so the home folder is not refused. */
    OPTIONS_ANY_FOLDER = 2,
    /* No settings are read: only `home`, `folder`, `workspace` and `config_folder` are set. */
    OPTIONS_FOLDERS_ONLY = 4,
    /* security.toolSandboxing turns the sandbox on. */
    OPTIONS_RUNS_TOOLS = 8,
    /* The first word is an agent. Its preset, if any, applies unless it stays on the host. */
    OPTIONS_NAMES_AGENT = 16,
    /* With OPTIONS_FOLDERS_ONLY: --workspace may name one that is gone, but has state. */
    OPTIONS_MAY_BE_GONE = 1024,
};

/* Reads `arguments`, which end in NULL and start after the subcommand's name, then loads the
 * settings. `own` ends with a NULL name, or is NULL. */
bool options_read(struct arena *arena, char **arguments, const struct own_option *own,
                  struct invocation *invocation, struct error *error);
/* The same, with a sum of traits. */
bool options_read_as(struct arena *arena, char **arguments, const struct own_option *own,
                     unsigned traits, struct invocation *invocation, struct error *error);
/* From now on these settings stand, and none are loaded: for a server that calls subcommands. */
void options_pin(const struct settings *settings);
/* A keeper blanks its command line, and the settings must not point into that. */
char **options_copy(struct arena *arena, char **arguments);

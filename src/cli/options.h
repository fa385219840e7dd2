/* The options that run, exec, plan, doctor, why and agent share, and the settings that follow. */
#pragma once

#include "settings/settings.h"

/* An option of one subcommand alone. Set `present` for a switch, or `value` if it takes one. */
struct own_option {
    const char *name; /* "--json" */
    bool *present;
    const char **value;
};

struct invocation {
    struct settings settings;
    struct strings words; /* all that follows the options */
    bool after_dashes;    /* the words stood behind "--" */
    const char *script;   /* -c */
    bool dry_run;
    bool yes;
    bool escalate;
};

/* Reads `arguments`, which end in NULL and start after the subcommand's name, then loads the
 * settings. `own` ends with a NULL name, or is NULL. */
bool options_read(struct arena *arena, char **arguments, const struct own_option *own,
                  struct invocation *invocation, struct error *error);

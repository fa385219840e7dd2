/* The user's own set-up of an agent that is confined whole, as "setup" and "hook" in its preset
 * describe it. It is read once, with the settings; each plan then shows it. */
#pragma once

#include "policy/settings/preset.h"

#define AGENT_LOGINS "/.qodersbx/logins"

struct agent_item {
    const char *source;  /* on the host; NULL for a file of the preset's */
    const char *target;  /* inside; NULL if its own path and a link in the home are enough */
    const char *content; /* what it reads as, if not as the source */
    bool is_frame;       /* a folder whose entries follow one by one, since some are links */
};

/* An MCP server that is reached through a gateway on the host. */
struct agent_server {
    const char *name;
    const char *program; /* inside, that leads to it */
    const char *url;     /* or else the next two */
    struct strings words;
    const char *script;
    struct strings headers;
    bool is_projects; /* and not of the user's own settings */
};

struct agent_setup {
    VECTOR(struct agent_item) items;
    struct strings secrets;      /* files in those folders */
    struct strings repositories; /* their configuration files */
    struct strings arguments;    /* for the agent, after the preset's */
    struct strings keys;         /* as --key takes them, for the providers that it is set to use */
    struct strings notices;      /* of what stays outside */
    struct strings programs;     /* absolute paths of those that its settings name */
    VECTOR(struct agent_server) servers;
    bool is_complete;       /* a file that is read later may be one that a sandbox wrote */
    struct strings ungated; /* servers, and files with some, that stay with the agent */
    int gate;               /* takes the connections to the others; the front sets it */

    struct strings shell_tools; /* none: it has no hook */
    bool asks;                  /* its hook can have it ask the user */
    const char *hook_program;   /* on the host; the front sets it */
};

/* NULL on an error. Sets those of our own variables that the agent's settings give to its keys. */
struct agent_setup *agent_setup_read(struct arena *arena, const struct settings *settings,
                                     const struct preset *preset, struct error *error);
/* What keeps the agent from calling its hook, or NULL. `words` are its arguments. */
const char *agent_setup_find_silencer(struct arena *arena, const struct settings *settings,
                                      const struct preset *preset, const struct strings *words);

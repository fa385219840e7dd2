/* From flags, environment and files to the settings. */
#pragma once

#include "policy/settings/layer.h"

struct load_request {
    struct layer *flags;      /* of RANK_FLAGS, with its paths as they were typed */
    const char *workspace;    /* --workspace, or NULL */
    struct strings given;     /* each --settings */
    const char *agent;        /* the name or program of an agent whose preset is wanted, or NULL */
    bool any_folder;          /* nothing will run, so the home folder may serve as the workspace */
    bool enforced;            /* --enforce */
    bool runs_tools;          /* security.toolSandboxing turns the sandbox on */
    bool policy_only;         /* no other file, and no option or variable, is read */
    const char *draft_policy; /* a file that stands in for the managed policy, or NULL */
};

bool load_settings(struct arena *arena, const struct load_request *request,
                   struct settings *settings, struct error *error);
/* The settings as they would be with these further options, whose paths start at the workspace.
 * Needs settings->asked. */
bool load_widen(struct arena *arena, const struct settings *settings,
                const struct layer_list *layers, struct settings *wider, struct error *error);

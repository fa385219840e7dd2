/* A workspace's .qoder folder. A cloned repository or a sandbox may have written any of it. */
#pragma once

#include "policy/settings/layer.h"

#define PROJECT_RECIPE "sandbox.Dockerfile"

struct project {
    const char *folder;
    const char *qoder_folder;
    bool has_qoder_folder;
    VECTOR(struct layer *) layers; /* of the files that exist, low to high */
    struct strings linked_files;   /* real paths of those that were reached through a link */
};

/* Leaves the paths unexpanded. */
bool project_read(struct arena *arena, const struct settings *settings, const char *folder,
                  struct project *project, struct error *error);
/* `*recipe` is NULL if the project has none. */
bool project_read_recipe(struct arena *arena, struct project *project, const char **recipe,
                         struct error *error);

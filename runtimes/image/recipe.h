/* The Dockerfiles that qodersbx builds: its own, and a trusted project's. */
#pragma once

#include "settings/settings.h"

#define RECIPE_PROJECT_FILE ".qoder/sandbox.Dockerfile"

struct recipe {
    const char *kind; /* "default" or "project" */
    const char *text;
    const char *tag; /* holds the hash of the text, so that a change makes another image */
};

struct recipe recipe_default(struct arena *arena);
/* The trusted project's, else the default. False if the project's is there and cannot be read. */
bool recipe_choose(struct arena *arena, const struct settings *settings, struct recipe *recipe,
                   struct error *error);
/* The image that its first FROM line names. */
const char *recipe_base(struct arena *arena, const struct recipe *recipe);

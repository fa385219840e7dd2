/* The Dockerfiles that qodersbx builds: its own, and a trusted project's. */
#pragma once

#include "policy/settings/settings.h"

struct recipe {
    const char *kind; /* "default" or "project" */
    const char *text;
    const char *tag; /* holds the hash of the text, so that a change makes another image */
};

struct recipe recipe_default(struct arena *arena);
/* The trusted project's, else the default. */
struct recipe recipe_choose(struct arena *arena, const struct settings *settings);
/* The image that the default is built on. */
const char *recipe_default_base(struct arena *arena);
/* Whether a project's recipe starts with "FROM qodersbx", which stands for the default image. */
bool recipe_extends_default(struct arena *arena, const char *text);

/* What a look through the workspace found: at the start, and again when a command has ended. */
#pragma once

#include "plan/survey.h"

struct sighting {
    struct survey survey;
    struct strings marks; /* for each path in `survey.found`; see sighting_mark() */
};

struct survey_rules sighting_rules(const char *workspace);
/* A text that changes when the entry is replaced; NULL if it is not one that makes the host run
 * code, or is gone. */
const char *sighting_mark(struct arena *arena, const char *path);

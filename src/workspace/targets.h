/* What a command is seen to destroy in the workspace, before it runs. */
#pragma once

#include "base/map.h"
#include "base/text.h"

/* A zeroed one has none. */
struct targets {
    struct map named;
    struct map folders; /* that hold a named one */
    struct strings patterns;
};

/* From the checker's absolute paths and patterns. Those outside the workspace are dropped. */
struct targets targets_from(struct arena *arena, const char *workspace,
                            const struct strings *paths);
/* Whether `path`, below the workspace, is one of them, lies in one, or holds one. */
bool targets_affect(const struct targets *targets, const char *path);

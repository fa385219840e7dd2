/* How much of a dangerous command's harm gets past the sandbox. */
#pragma once

#include "judge/judge.h"
#include "plan/plan.h"

struct cover {
    const char *gap;        /* why neither the sandbox nor a checkpoint covers it; or NULL */
    struct strings at_risk; /* real paths in the workspace, which only a checkpoint covers */
};

struct cover cover_assess(struct arena *arena, const struct plan *plan,
                          const struct verdict *verdict);

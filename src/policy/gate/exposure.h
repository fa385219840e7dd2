/* How much of a dangerous command's harm gets past the sandbox. */
#pragma once

#include "policy/checker/judge.h"
#include "policy/plan/plan.h"

struct exposure {
    const char *gap;        /* why neither the sandbox nor a checkpoint covers it; or NULL */
    struct strings at_risk; /* real paths in the workspace, which only a checkpoint covers */
};

/* The paths and patterns among the workspace's files that the command deletes or overwrites, though
 * that is not dangerous. What it moves away may be kept or lost, and counts only if `moves` is set.
 */
struct strings exposure_files(struct arena *arena, const struct workspace *workspace,
                              const struct verdict *verdict, bool moves);
struct exposure exposure_assess(struct arena *arena, const struct plan *plan,
                                const struct verdict *verdict);

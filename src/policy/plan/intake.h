/* Which paths of a copy may be brought into the project: those that a command could write there. */
#pragma once

#include "policy/plan/plan.h"

struct plan_intake {
    struct plan project; /* knows what is guarded there */
    struct plan copy;    /* and this, what is new and would be */
};

/* With no `copy` yet, only its name tells whether a new path is guarded. */
bool plan_intake_start(struct arena *arena, const struct settings *project,
                       const struct settings *copy, struct plan_intake *intake,
                       struct error *error);
/* For a path below the workspace: it or the folder that is guarded, with the reason as the origin.
 * No value if it may come in. */
struct setting plan_intake_refusal(struct arena *arena, const struct plan_intake *intake,
                                   const char *path, bool is_new);

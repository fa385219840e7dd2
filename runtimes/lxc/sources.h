/* Brings the plan's sources within reach of another mount namespace. */
#pragma once

#include "policy/plan/plan.h"

struct sources {
    VECTOR(int); /* detached copies, one for each bind */
};

/* Copies each bind's source. Where the caller lacks the right, it copies none and succeeds. */
bool sources_copy(struct arena *arena, const struct plan *plan, struct sources *sources,
                  struct error *error);
void sources_close(struct sources *sources);

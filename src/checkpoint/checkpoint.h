/* Checkpoints of the workspace, as a run needs them. */
#pragma once

#include "plan/plan.h"

struct checkpoint_taken {
    const char *id;
    bool is_new;              /* else nothing had changed */
    struct strings too_large; /* absolute paths that did not fit the limits, or cannot be read */
};

/* Saves the plan's workspace. If nothing changed, the newest checkpoint stands for it. Names what
 * it had to leave out, unless the checkpoint before it did so already. */
bool checkpoint_take(struct arena *arena, const struct plan *plan, const char *reason,
                     struct checkpoint_taken *taken, struct error *error);
/* The same at the user's own request, which names all that is left out. */
bool checkpoint_take_by_hand(struct arena *arena, const struct plan *plan,
                             struct checkpoint_taken *taken, struct error *error);
/* Whether undo could bring back all that is worth keeping at `path`, a real path in the workspace:
 * what generated folders hold is not. */
bool checkpoint_covers(const struct plan *plan, const struct checkpoint_taken *taken,
                       const char *path);
/* If files of that checkpoint are gone, says how many and names "qodersbx undo". */
void checkpoint_report_deleted(struct arena *arena, const struct plan *plan,
                               const struct checkpoint_taken *taken);

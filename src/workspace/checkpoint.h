/* Checkpoints of the workspace, as a run needs them. */
#pragma once

#include "policy/plan/plan.h"

struct checkpoint_request {
    const char *reason;
    bool by_hand;           /* the user asked for it, and is told all that it leaves out */
    bool is_named;          /* it is saved, with its reason, even if nothing has changed */
    bool opens_session;     /* an agent or a warm sandbox starts from it */
    struct strings targets; /* what the command is seen to destroy, as the checker names it */
    bool saves_large;       /* those are saved though they are over the limit for a file */
};

struct checkpoint_taken {
    const char *id;
    bool is_new;             /* else nothing had changed */
    struct strings left_out; /* absolute paths that did not fit the limits, or cannot be read */
};

/* Saves the plan's workspace. If nothing changed, the newest checkpoint stands for it. Names what
 * it had to leave out, unless the checkpoint before it did so already. */
bool checkpoint_take_for(struct arena *arena, const struct plan *plan,
                         const struct checkpoint_request *request, struct checkpoint_taken *taken,
                         struct error *error);
/* The same for the start of a session. */
bool checkpoint_take(struct arena *arena, const struct plan *plan, const char *reason,
                     struct checkpoint_taken *taken, struct error *error);
/* Whether undo could bring back all that is worth keeping at `path`, a real path in the workspace:
 * what generated folders hold is not. */
bool checkpoint_covers(const struct plan *plan, const struct checkpoint_taken *taken,
                       const char *path);
/* The first path that it left out and that one of the checker's `targets` affects, or NULL. */
const char *checkpoint_find_left_out(const struct plan *plan, const struct checkpoint_taken *taken,
                                     const struct strings *targets);

struct checkpoint_changes {
    struct strings paths; /* below the workspace, and not in version control's folders */
    size_t deleted;       /* files */
    bool is_default;      /* a plain undo would go back to that checkpoint */
};

/* What has changed since the checkpoint. */
bool checkpoint_find_changes(struct arena *arena, const struct plan *plan, const char *id,
                             struct checkpoint_changes *changes, struct error *error);

/* Putting the workspace back. */
#pragma once

#include "workspace/compare.h"

struct undo {
    bool has_running;       /* a command, on whatever backend */
    bool has_gvisor;        /* a warm sandbox, whose processes the host cannot see */
    struct strings kept;    /* paths of later work that are to stay */
    struct stat outputs[2]; /* where undo's own output goes */
    /* Results. */
    uint64_t saved;       /* the checkpoint that takes it back; 0 if there was nothing to do */
    uint64_t saved_first; /* the same for an unfinished attempt before it, or 0 */
    struct changes changes;
};

/* Adds all of undo's exceptions to a fresh comparison. */
void undo_protect(struct checkpoint_work *work, struct comparison *comparison,
                  const struct undo *undo);
/* Refuses if a live process works on what would change. */
bool undo_check(struct arena *arena, struct checkpoint_work *work,
                const struct comparison *comparison, struct undo *undo, struct error *error);
/* After undo_protect(): saves the present state, then undoes the differences that have no
 * exception, all or none. */
bool undo_comparison(struct arena *arena, struct checkpoint_work *work,
                     struct comparison *comparison, struct undo *undo, struct error *error);

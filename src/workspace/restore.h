/* A comparison as a set of changes, with the checkpoint as their source. */
#pragma once

#include "workspace/compare.h"

/* What undo does: the differences that have no exception, and the rewrites. */
struct changes restore_list(struct arena *arena, struct checkpoint_work *work,
                            const struct comparison *comparison);
/* The space that their files need. */
uint64_t restore_size(const struct changes *changes);
/* The present state must have been saved. On a full disk, `changes` may be left with only those of
 * a second pass. */
enum apply_result restore_apply(struct checkpoint_work *work, struct changes *changes,
                                struct error *error);
/* Takes back what a killed undo had done, if that is anything. */
bool restore_recover(struct checkpoint_work *work, struct error *error);
/* The same for a killed apply, of which no other record is left. Any call in the workspace does it.
 * The caller holds no lock on the checkpoints. */
bool restore_finish_killed(const char *workspace, struct error *error);

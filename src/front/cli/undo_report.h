/* What undo tells the user. */
#pragma once

#include "workspace/undo.h"

/* For --dry-run. */
void undo_report_preview(struct arena *arena, const struct comparison *comparison);
void undo_report_summary(struct arena *arena, const struct comparison *comparison,
                         const struct undo *undo);
/* Each branch that moves, or that stays where it is. */
void undo_report_branches(struct arena *arena, const struct comparison *comparison, bool dry_run);
/* The workspace's branch, if it has moved since a checkpoint that does not hold it: git's data is
 * read-only, or lies elsewhere, as a linked worktree's does. */
void undo_report_unsaved_branch(struct arena *arena, const struct checkpoint_work *work,
                                const struct comparison *comparison);
/* Names all that is not as it was saved, and returns how many saved paths are among that. */
size_t undo_report_exceptions(struct arena *arena, const struct comparison *comparison,
                              const struct undo *undo, bool dry_run);
/* The first few paths, each on a line of its own after a line feed. */
const char *undo_report_paths(struct arena *arena, const struct strings *paths);

/* Which checkpoint diff and undo go by. */
#pragma once

#include "workspace/compare.h"

/* Loads checkpoint `id` into `comparison`, surveys the workspace and compares the two. With no id:
 * the one that an unfinished undo was heading for, or that other paths have just come from; else
 * the newest that differs in these paths; else the newest. Never one of another project. `newest`
 * is as save_load_newest() gives it. */
bool baseline_checkpoint(struct checkpoint_work *site, const struct manifest *newest,
                         const char *id, struct comparison *comparison, struct error *error);
/* This project's unfinished undo, if there is one. */
struct undoing baseline_unfinished(const struct checkpoint_work *site);
/* The same, if it was of these same paths. */
struct undoing baseline_undoing(const struct checkpoint_work *site,
                                const struct comparison *comparison);

/* Which checkpoint diff and undo go by. */
#pragma once

#include "checkpoint/compare.h"

/* Loads checkpoint `id` into `comparison`, surveys the workspace and compares the two. With no id:
 * the one that an unfinished undo was heading for, or that other paths have just come from; else
 * the newest that differs in these paths; else the newest. Never one of another project. `newest`
 * is as save_load_newest() gives it. */
bool choose_checkpoint(struct site *site, const struct manifest *newest, const char *id,
                       struct comparison *comparison, struct error *error);
/* This project's unfinished undo, if there is one. */
struct undoing choose_unfinished(const struct site *site);
/* The same, if it was of these same paths. */
struct undoing choose_undoing(const struct site *site, const struct comparison *comparison);

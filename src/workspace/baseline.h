/* Which checkpoint diff and undo go by. */
#pragma once

#include "workspace/compare.h"

/* Loads checkpoint `id` into `comparison`, lists the workspace and compares the two. With no id:
 * the one that an unfinished undo was heading for, or that other paths have just come from; else
 * the newest that differs in these paths; else the newest. Never one of another project. */
bool baseline_choose(struct checkpoint_work *work, const char *id, struct comparison *comparison,
                     struct error *error);
/* The chosen paths, as struct undo_record has them. */
uint64_t baseline_sum_paths(const struct comparison *comparison);

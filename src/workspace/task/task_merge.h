/* A three-way merge of a task's changes with the project as it is now. It changes nothing. */
#pragma once

#include "workspace/task/task_changes.h"

struct task_merge {
    struct task_changes *changes; /* set first */
    struct safe_path project;     /* this too */

    struct changes steps;
    struct setting_list conflicts; /* paths, each with its cause */
    struct map by_path;            /* of the steps' items, wanted or not */
};

void task_merge_plan(struct task_merge *merge);
/* The source of the steps' files. */
struct apply_source task_merge_source(struct task_merge *merge);
/* Whether the project is still as the steps expect it. */
bool task_merge_is_current(struct task_merge *merge);
/* After the steps were taken. `checkpoint` is as for task_base_write(). */
bool task_merge_advance_base(struct task_merge *merge, uint64_t checkpoint, struct error *error);

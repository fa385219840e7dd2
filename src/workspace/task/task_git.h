/* A task's own repositories. Git's objects are borrowed, read-only; all else is copied. */
#pragma once

#include "workspace/task/file_tree.h"
#include "workspace/task/task.h"

/* Copies the project's .git, .hg or the like, and adds to the task's `objects`. */
bool task_git_copy(struct arena *arena, const struct plan *plan, struct task *task,
                   const struct item *item, struct error *error);
/* The paths below a real folder that the plan hides, or shows only without their credentials. */
struct map task_git_find_hidden(struct arena *arena, const struct plan *plan, const char *folder);

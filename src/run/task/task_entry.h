/* Getting a process ready to run commands in a task. */
#pragma once

#include "workspace/task/task.h"

/* Makes the task if need be, attaches its dependencies, and points to settings for it. A process
 * enters one task, before it has threads, and stays in it. */
bool task_entry_enter(struct arena *arena, const struct settings **settings, struct task *task,
                      struct error *error);
/* Only makes it, or reads it. `lock` gets the descriptor that keeps others from doing the same. */
bool task_entry_make(struct arena *arena, const struct settings *settings, struct task *task,
                     int *lock, struct error *error);

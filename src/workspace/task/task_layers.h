/* A task's dependency folders: overlays where the backend can use them, and else copies.
 *
 * An overlay can be mounted only once, so all who run in a task share one mount namespace. The
 * first has a helper make it, and the next join one who is in it. The backend then finds the
 * folders among the task's files, like any other. */
#pragma once

#include "workspace/task/task.h"

/* The caller has locked the task's folder, and has no threads. It may stay in that namespace. */
bool task_layers_attach(struct arena *arena, struct task *task, bool may_overlay,
                        struct error *error);
/* Whether anything was written in it. */
bool task_layers_has_changed(const struct task *task, const struct task_layer *layer);
/* The folders that make up its present content, the uppermost first. */
struct strings task_layers_content(struct arena *arena, const struct task *task,
                                   const struct task_layer *layer);

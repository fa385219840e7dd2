/* What a task's files were when they last agreed with the project: the ancestor in a merge. */
#pragma once

#include "workspace/manifest.h"
#include "workspace/task/task.h"

/* A larger file is not merged, and is known by its size and time. */
enum { TASK_BASE_MOST_KEPT = 4 << 20 };

struct task_base {
    struct listing listing; /* with the status of the task's own files */
    int data;
    uint64_t length; /* of that file, with what is pending */
    struct buffer pending;
};

/* With an empty listing, for a new task. */
bool task_base_open(const struct task *task, struct task_base *base, struct error *error);
bool task_base_read(struct arena *arena, const struct task *task, struct task_base *base,
                    struct error *error);
/* Keeps a file's bytes, and notes their place in the item. */
bool task_base_keep(struct task_base *base, struct item *item, const struct buffer *bytes,
                    struct error *error);
/* Appends them. False if they were not kept, or are damaged. */
bool task_base_fetch(const struct task_base *base, const struct item *item, struct buffer *bytes);
/* `checkpoint`, unless 0, holds the project as it was while the base before this one was right. */
bool task_base_write(const struct task *task, struct task_base *base, uint64_t checkpoint,
                     struct error *error);
/* After an undo to that checkpoint: what was applied since counts as the tasks' work again. */
void task_base_rewind(const char *project, uint64_t checkpoint);
void task_base_close(struct task_base *base);

#define AUTO_TASK_BASE __attribute__((cleanup(task_base_close)))

/* A task: a private copy of a project, in STATE/workspaces/ID/tasks/NAME:
 *
 *   record        what is below; the task exists once this file does
 *   files/        the copy
 *   base          the listing that it started from, and in base.data the files' bytes
 *   layers/N/     what was written to a dependency folder that is an overlay
 *   users         a locked byte for each kind of use
 *   stage/        a task of its own: the merged result, while the checks run
 *
 * The rest is what any workspace has, such as a private home and checkpoints. */
#pragma once

#include "policy/plan/plan.h"

#include <time.h>

/* A folder of dependencies. It is no part of the base, and is never applied. */
struct task_layer {
    const char *path;      /* below the workspace */
    struct strings lowers; /* real paths, the uppermost first */
    int64_t copied_ns;     /* 0 while it is an overlay */
};

struct task_layers {
    VECTOR(struct task_layer);
};

struct task {
    const char *name;
    const char *project;
    const char *folder;
    const char *files;
    time_t created;
    struct strings objects; /* the project's folders of git objects, which it borrows */
    struct task_layers layers;
};

enum task_use { TASK_HELD, TASK_LAYERED, TASK_RUNNING };

bool task_check_name(const char *name, struct error *error);
/* Only works out the paths. */
struct task task_at(struct arena *arena, const char *project, const char *name);
struct task task_stage_of(struct arena *arena, const struct task *task);
/* The error's code is ENOENT if there is no such task. */
bool task_read(struct arena *arena, struct task *task, struct error *error);
bool task_write(const struct task *task, struct error *error);
/* The names of those in a workspace's state folder, sorted. */
struct strings task_names(struct arena *arena, const char *workspace_state);
/* Turns a project's settings into those of a run in the task. */
void task_view(struct arena *arena, const struct task *task, struct settings *settings);
/* The same for the task that they name, if any. It must exist. */
bool task_view_named(struct arena *arena, struct settings *settings, struct error *error);

/* For as long as this process lives. It can hold one task. */
bool task_hold(const struct task *task, enum task_use use, struct error *error);
/* For a keeper, which has closed the descriptors of the launcher that it is a copy of. */
void task_hold_again(const struct workspace *workspace);
/* Another process that uses it so, or 0. */
pid_t task_find_user(const struct task *task, enum task_use use);
/* Ends its warm sandboxes first. Refuses while a command runs in it. */
bool task_remove(const struct task *task, struct error *error);

/* task_create.c: makes it from the project that the plan shows. The caller has locked its folder.
 */
bool task_create(struct arena *arena, const struct plan *plan, struct task *task,
                 struct error *error);
/* The same with only these paths, as far as they exist, and the folders above them. */
bool task_create_part(struct arena *arena, const struct strings *paths, struct task *task,
                      struct error *error);

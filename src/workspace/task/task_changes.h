/* How a task differs from its base, and which of that may reach the project. */
#pragma once

#include "base/sha256.h"
#include "workspace/compare.h"
#include "workspace/task/task_base.h"

#define TASK_DEPENDENCIES "dependencies are not applied; install them in the project again"

struct task_changes {
    /* Set before task_changes_find(). */
    struct arena *arena;
    const struct task *task;
    const struct settings *settings; /* the project's; NULL counts all that is hidden as work too */
    struct strings paths;            /* below the workspace; none means all */
    bool takes_ignored;              /* what git ignores counts as work */

    struct task_base base;
    struct safe_path files;
    struct differences differences; /* from the base, as `saved`, to the task */
    struct setting_list withheld;   /* paths that are not applied, each with its reason */
    struct strings dependencies;    /* such folders that the task has made */
};

/* Call task_changes_free() whatever the result. */
bool task_changes_find(struct task_changes *changes, struct error *error);
/* Adds the dependency folders in which something was written to `withheld`. That takes longer. */
void task_changes_add_layers(struct task_changes *changes);
/* Those that a list shows. */
size_t task_changes_count(const struct task_changes *changes);
/* Is another as soon as any of the differences is. */
struct sha256_hex task_changes_digest(const struct task_changes *changes);
/* Appends a file of the base, or of the task as it was listed. As in struct patch_source. */
bool task_changes_read(void *changes, const struct item *item, bool is_saved, struct buffer *bytes);
/* Whether the item, under that root, is as the base has it. */
bool task_changes_is_base(const struct task_changes *changes, struct safe_path *files,
                          const struct item *saved, const struct item *item);
/* Opens a file of the task that is still as it was listed, or returns -1. */
int task_changes_open(struct task_changes *changes, const struct item *item);
void task_changes_free(struct task_changes *changes);

#define AUTO_TASK_CHANGES __attribute__((cleanup(task_changes_free)))

/* What would be lost with the task, in a few words; NULL if nothing. `most` bounds the names. */
const char *task_changes_unapplied(struct arena *arena, struct task *task, size_t most);

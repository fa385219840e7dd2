#include "run/task/task_entry.h"

#include "base/state.h"
#include "policy/managed/bounds.h"
#include "runtimes/runtime.h"
#include "workspace/task/task_layers.h"

bool task_entry_make(struct arena *arena, const struct settings *settings, struct task *task,
                     int *lock, struct error *error)
{
    const struct plan_target target = {.backend = "native", .root = ROOT_HOST};
    struct plan plan;
    if ((*lock = state_lock_folder(task->folder, error)) < 0)
        return false;
    return task_read(arena, task, error) ||
           (error->code == ENOENT && plan_build(arena, settings, &target, &plan, error) &&
            task_create(arena, &plan, task, error));
}

bool task_entry_enter(struct arena *arena, const struct settings **settings, struct task *task,
                      struct error *error)
{
    const struct runtime *runtime = runtime_guess(arena, *settings, error);
    AUTO_CLOSE int lock = -1;
    /* An engine's daemon would not see our mounts. */
    if (!runtime || !task_entry_make(arena, *settings, task, &lock, error) ||
        !task_hold(task, TASK_HELD, error) || !task_hold(task, TASK_RUNNING, error) ||
        !task_layers_attach(arena, task, runtime->root == ROOT_HOST, error))
        return false;
    struct settings *inside = arena_alloc(arena, sizeof *inside);
    *inside = **settings;
    task_view(arena, task, inside);
    *settings = inside;
    return true;
}

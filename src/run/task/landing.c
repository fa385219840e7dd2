#include "run/task/landing.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "run/audit/audit.h"
#include "run/audit/session_changes.h"
#include "run/task/checks.h"
#include "workspace/activity.h"
#include "workspace/checkpoint.h"
#include "workspace/checkpoint_work.h"
#include "workspace/restore.h"

#include <fcntl.h>
#include <stdlib.h>

enum { MOST_TRIES = 3 };

static bool save_project(struct landing *landing, const struct plan *plan, struct error *error)
{
    struct arena *arena = landing->changes.arena;
    const struct task *task = landing->changes.task;
    struct checkpoint_request request = {
        .reason = arena_format(arena, "before applying %s", task->name), .saves_large = true};
    EACH (step, &landing->merge.steps)
        if (step->present && !S_ISDIR(step->present->mode))
            strings_add(arena, &request.targets,
                        path_join(arena, task->project, step->present->path));
    struct checkpoint_taken taken;
    if (!checkpoint_take_for(arena, plan, &request, &taken, error))
        return false;
    const char *unsaved = checkpoint_find_left_out(plan, &taken, &request.targets);
    landing->checkpoint = taken.id;
    return !unsaved || error_set(error,
                                 "%s would be replaced, and no checkpoint can hold it; move it "
                                 "away, or raise qodersbx.checkpointLimits.totalSize",
                                 unsaved);
}

static void log_landing(const struct landing *landing)
{
    struct arena *arena = landing->changes.arena;
    const struct task *task = landing->changes.task;
    struct strings command = {0};
    struct strings paths = {0};
    STRINGS_ADD(arena, &command, "qodersbx", "task", "apply", task->name);
    EACH (step, &landing->merge.steps)
        if (!listing_is_folder(step->wanted ?: step->present))
            strings_add(arena, &paths, apply_path(step));
    struct json *record = audit_record(arena, "apply", task->project, "host");
    json_put(record, "command", json_new_strings(arena, &command));
    json_put_integer(arena, record, "status", 0);
    json_put_text(arena, record, "checkpoint", landing->checkpoint);
    session_changes_put(arena, record, &paths);
    audit_write(arena, record);
}

static bool change_project(struct landing *landing, struct error *error)
{
    struct arena *arena = landing->changes.arena;
    const struct plan_target target = {.backend = "native", .root = ROOT_HOST};
    struct plan plan;
    AUTO_STORE struct store store = {.folder = -1};
    const char *project = landing->changes.task->project;
    if (!plan_build(arena, landing->changes.settings, &target, &plan, error) ||
        !save_project(landing, &plan, error) || !store_open(&store, project, STORE_WRITE, error))
        return error_hint(error, "nothing was changed");
    if (store_unfinished_undo(&store).target)
        return error_set(error, "an undo is unfinished; run the same `qodersbx undo` again first");
    struct apply_source source = task_merge_source(&landing->merge);
    struct activity activity = activity_record(arena, project);
    enum apply_result result = apply_changes(landing->merge.project.root, &landing->merge.steps,
                                             &source, store_journal(&store), error);
    activity_end(&activity);
    if (result == APPLY_DONE)
        log_landing(landing);
    return result == APPLY_DONE ||
           error_hint(error, result == APPLY_NOTHING_CHANGED
                                 ? "nothing was changed"
                                 : "the next qodersbx command here finishes the job");
}

static enum landing_outcome merge_and_check(struct landing *landing, struct error *error)
{
    struct task_changes *changes = &landing->changes;
    landing->merge = (struct task_merge){.changes = changes, .project = landing->merge.project};
    landing->results.count = 0;
    task_merge_plan(&landing->merge);
    if (landing->merge.conflicts.count)
        return LANDING_CONFLICT;
    if (!landing->skips_checks && !checks_run(landing, error))
        return LANDING_FAILED;
    EACH (result, &landing->results)
        if (result->status)
            return LANDING_CHECK_FAILED;
    return LANDING_DONE;
}

static enum landing_outcome land(struct landing *landing, struct error *error)
{
    enum landing_outcome outcome = merge_and_check(landing, error);
    /* The user may have saved one of those files while the checks ran. */
    for (int tries = 1; outcome == LANDING_DONE && landing->applies && tries < MOST_TRIES &&
                        !task_merge_is_current(&landing->merge);
         tries++)
        outcome = merge_and_check(landing, error);
    if (outcome != LANDING_DONE || !landing->applies || !landing->changes.differences.count)
        return outcome;
    if (landing->merge.steps.count && !change_project(landing, error))
        return LANDING_FAILED;
    if (!task_merge_advance_base(&landing->merge, strtoull(landing->checkpoint ?: "0", NULL, 10),
                                 error))
        event_warning("it is applied, but the task still lists those changes: %s", error->text);
    return LANDING_DONE;
}

enum landing_outcome landing_run(struct landing *landing, struct error *error)
{
    struct task_changes *changes = &landing->changes;
    const struct task *task = changes->task;
    landing->turn = state_lock_folder(
        path_parent(changes->arena, task_at(changes->arena, task->project, "any").folder), error);
    landing->merge.project =
        safe_path_start(file_open_no_links(AT_FDCWD, task->project, O_PATH | O_DIRECTORY));
    if (landing->turn < 0 || !restore_finish_killed(task->project, error))
        return LANDING_FAILED;
    if (landing->may_start && !landing->may_start(landing, error))
        return LANDING_OUTDATED;
    if (!task_changes_find(changes, error))
        return LANDING_FAILED;
    if (landing->digest && !text_equal(landing->digest, task_changes_digest(changes).text)) {
        error_set(error,
                  "the task %s has changed since it was shown; refresh, and look at it again",
                  task->name);
        return LANDING_OUTDATED;
    }
    task_changes_add_layers(changes);
    return land(landing, error);
}

void landing_free(struct landing *landing)
{
    task_changes_free(&landing->changes);
    if (!landing->merge.project.root)
        return;
    fd_close(&landing->turn);
    safe_path_end(&landing->merge.project);
    fd_close(&landing->merge.project.root);
}

#include "run/remote/arrival.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/draft.h"
#include "run/task/landing.h"
#include "workspace/restore.h"
#include "workspace/store.h"
#include "workspace/task/file_tree.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

enum { NAMED = 10 };

/* In a task, as with any two sandboxes in it, the later write wins. */
static bool bring_into_task(struct arrival *arrival, struct error *error)
{
    struct arena *arena = &arrival->ledger.arena;
    const char *files = arrival->plan->settings->workspace.files;
    AUTO_STORE struct store store = {.folder = -1};
    if (!restore_finish_killed(files, error) || !store_open(&store, files, STORE_WRITE, error))
        return false;
    AUTO_CLOSE int root = file_open_no_links(AT_FDCWD, files, O_PATH | O_DIRECTORY);
    AUTO_TASK_CHANGES struct task_changes changes = {
        .arena = arena,
        .base.data = -1,
        .settings = arrival->plan->settings,
        .files = safe_path_start(
            file_open_no_links(AT_FDCWD, arrival->stage.files, O_PATH | O_DIRECTORY))};
    struct task_merge merge = {.changes = &changes, .project = safe_path_start(root)};
    EACH (each, &arrival->paths) {
        struct difference difference = {.saved =
                                            file_tree_examine(arena, &merge.project, (*each)->path),
                                        .present = (*each)->mode ? *each : NULL};
        if (difference.saved || difference.present)
            PUSH(arena, &changes.differences, difference);
    }
    task_merge_plan(&merge);
    struct apply_source source = task_merge_source(&merge);
    bool is_in = merge.conflicts.count ? error_set(error, "%s: %s", merge.conflicts.items->value,
                                                   merge.conflicts.items->origin)
                                       : apply_changes(root, &merge.steps, &source,
                                                       store_journal(&store), error) == APPLY_DONE;
    safe_path_end(&merge.project);
    return is_in || error_wrap(error, "the command's changes did not reach the task");
}

/* The stage becomes a task that has only these paths, as they were sent, for its base. */
static bool complete_stage(struct arrival *arrival, struct error *error)
{
    struct arena *arena = &arrival->ledger.arena;
    struct task_base *base = &arrival->ledger.base;
    struct listing sent = base->listing;
    struct map chosen = {0};
    map_add(arena, &chosen, "");
    EACH (each, &arrival->paths)
        for (const char *path = (*each)->path; !(*each)->secret && map_add(arena, &chosen, path);)
            path = listing_parent(arena, path);
    base->listing = (struct listing){0};
    EACH (each, &sent)
        if (map_get(&chosen, (*each)->path))
            PUSH(arena, &base->listing, *each);
    arrival->stage.created = time(NULL);
    bool is_made = (link(path_join(arena, arrival->ledger.place.folder, "base.data"),
                         path_join(arena, arrival->stage.folder, "base.data")) == 0 ||
                    error_errno(error, "cannot keep the changes in %s", arrival->stage.folder)) &&
                   task_base_write(&arrival->stage, base, 0, error) &&
                   task_write(&arrival->stage, error);
    base->listing = sent;
    return is_made;
}

static bool keep_as_task(struct arrival *arrival, const struct landing *landing,
                         struct error *error)
{
    struct arena *arena = &arrival->ledger.arena;
    const struct task *stage = &arrival->stage;
    EACH (conflict, &landing->merge.conflicts)
        event_warning("conflict in %s: %s", conflict->value, conflict->origin);
    if (landing->merge.conflicts.count)
        error_set(error, "you have changed the same files meanwhile");
    error_wrap(error, "the command's changes were not applied");
    return rename(stage->folder, task_at(arena, stage->project, stage->name).folder) == 0 &&
           error_hint(error, "they wait in a task: see `qodersbx task diff %s`", stage->name);
}

bool arrival_bring_in(struct arrival *arrival, const char *sandbox, struct error *error)
{
    struct arena *arena = &arrival->ledger.arena;
    const struct settings *settings = arrival->plan->settings;
    if (workspace_is_copy(&settings->workspace))
        return bring_into_task(arrival, error);
    arrival->stage.name = arena_format(arena, "remote-%.6s-%lu", strchr(sandbox, '-') + 1,
                                       arrival->ledger.generation);
    AUTO_LANDING struct landing landing = {.changes = {.arena = arena,
                                                       .task = &arrival->stage,
                                                       .settings = settings,
                                                       .takes_ignored = true},
                                           .applies = true,
                                           .skips_checks = true};
    if (!complete_stage(arrival, error))
        return false;
    if (landing_run(&landing, error) != LANDING_DONE)
        return keep_as_task(arrival, &landing, error);
    const struct setting_list *withheld = &landing.changes.withheld;
    for (size_t i = 0; i < SMALLER(withheld->count, (size_t)NAMED); i++)
        event_warning("not applied: %s (%s)", withheld->items[i].value, withheld->items[i].origin);
    if (withheld->count > NAMED)
        event_warning("not applied: %zu more", withheld->count - NAMED);
    return true;
}

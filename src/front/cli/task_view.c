#include "front/cli/task_view.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/state.h"
#include "front/cli/changes.h"
#include "front/cli/patch.h"
#include "workspace/restore.h"

#include <stdlib.h>

bool task_view_open(struct arena *arena, const struct settings *settings, const char *name,
                    struct task *task, struct error *error)
{
    *task = task_at(arena, settings->workspace.identity, name);
    return task_check_name(name, error) && task_read(arena, task, error);
}

struct json *task_view_list(struct arena *arena, const struct settings *settings)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    struct strings names =
        task_names(arena, state_workspace_folder(arena, settings->workspace.identity));
    EACH (name, &names) {
        AUTO_ARENA struct arena scratch = {0};
        struct task task;
        struct error error;
        AUTO_TASK_CHANGES struct task_changes changes = {
            .arena = &scratch, .task = &task, .settings = settings};
        bool is_read = task_view_open(&scratch, settings, *name, &task, &error) &&
                       task_changes_find(&changes, &error);
        if (!is_read)
            event_warning("%s", error.text);
        struct json *entry = json_put_object(arena, list, NULL);
        json_put_text(arena, entry, "name", *name);
        json_put_text(arena, entry, "created", clock_rfc3339(arena, task.created));
        json_put(entry, "changes",
                 is_read ? json_new_integer(arena, (int64_t)task_changes_count(&changes))
                         : json_new(arena, JSON_NULL));
        json_put_bool(arena, entry, "running", task_find_user(&task, TASK_RUNNING));
    }
    return list;
}

struct json *task_view_reasons(struct arena *arena, const struct setting_list *paths)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    EACH (path, paths) {
        struct json *entry = json_put_object(arena, list, NULL);
        json_put_text(arena, entry, "path", path->value);
        json_put_text(arena, entry, "reason", path->origin);
    }
    return list;
}

const char *task_view_patch(struct task_changes *changes, const struct difference *only)
{
    struct differences one = {.items = (struct difference *)only, .count = 1};
    struct error ignored; /* a base may lack a file */
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    if (out) {
        patch_print(&(struct patch_source){changes, task_changes_read, true},
                    only ? &one : &changes->differences, out, &ignored);
        fclose(out);
    }
    const char *copy = arena_copy(changes->arena, text ?: "");
    free(text);
    return copy;
}

const char *task_view_refusal(const struct landing *landing, enum landing_outcome outcome,
                              const struct error *error)
{
    struct arena *arena = landing->changes.arena;
    const struct setting_list *conflicts = &landing->merge.conflicts;
    if (outcome == LANDING_CONFLICT)
        return arena_format(arena, "%zu path%s in conflict, such as %s: %s; nothing was changed",
                            conflicts->count, conflicts->count == 1 ? " is" : "s are",
                            conflicts->items->value, conflicts->items->origin);
    if (outcome != LANDING_CHECK_FAILED)
        return arena_copy(arena, error->text);
    const struct check_result *last = &landing->results.items[landing->results.count - 1];
    return arena_format(arena,
                        "the check `%s` failed on the merged result, with status %d; nothing was "
                        "changed",
                        last->command, last->status);
}

struct json *task_view_landing(const struct landing *landing, enum landing_outcome outcome,
                               const struct error *error)
{
    struct arena *arena = landing->changes.arena;
    struct json *object = json_new(arena, JSON_OBJECT);
    if (outcome != LANDING_DONE)
        json_put_text(arena, object, "error", task_view_refusal(landing, outcome, error));
    json_put_bool(arena, object, "applied", outcome == LANDING_DONE && landing->applies);
    json_put(object, "changes", changes_json(arena, &landing->changes.differences));
    struct json *checks = json_put_array(arena, object, "checks");
    EACH (result, &landing->results) {
        struct json *entry = json_put_object(arena, checks, NULL);
        json_put_text(arena, entry, "command", result->command);
        json_put_integer(arena, entry, "status", result->status);
        json_put_text(arena, entry, "output", result->output);
    }
    json_put(object, "withheld", task_view_reasons(arena, &landing->changes.withheld));
    json_put(object, "conflicts", task_view_reasons(arena, &landing->merge.conflicts));
    json_put_text(arena, object, "checkpoint",
                  outcome == LANDING_DONE ? landing->checkpoint : NULL);
    return object;
}

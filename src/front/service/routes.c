#include "front/service/routes.h"

#include "base/path.h"
#include "front/cli/changes.h"
#include "front/cli/task_view.h"
#include "front/service/bundle.h"
#include "policy/gate/describe.h"
#include "policy/settings/workspace.h"
#include "run/audit/audit.h"
#include "workspace/session.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum { CHECK_TIMEOUT_MS = 10 * 60 * 1000, MOST_PATCH_BYTES = 32 << 20 };

bool api_refuse(struct api_call *call, unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    call->status = status;
    call->reply = json_new(call->arena, JSON_OBJECT);
    json_put_text(call->arena, call->reply, "error", arena_vformat(call->arena, format, arguments));
    va_end(arguments);
    return false;
}

/* Never the folder that was asked for, which could be a .git, and then would not be guarded. */
static const char *find_workspace(struct arena *arena, const char *listed, const char *folder)
{
    while (!text_equal(folder, listed) && !path_has_entry(arena, folder, ".git") &&
           !path_has_entry(arena, folder, workspace_project_name()))
        folder = path_parent(arena, folder);
    return folder;
}

bool api_admit_folder(struct api_call *call, const char *folder)
{
    struct arena *arena = call->arena;
    const char *real = *folder == '/' ? path_real(arena, folder) : NULL;
    const char *listed = NULL;
    struct stat status;
    EACH (each, &call->service->folders) {
        const char *allowed = path_real(arena, *each);
        if (real && allowed && path_within(real, allowed) &&
            (!listed || path_within(listed, allowed)))
            listed = allowed;
    }
    if (!listed || stat(real, &status) < 0 || !S_ISDIR(status.st_mode))
        return api_refuse(call, 403, "%.200s is no folder that qodersbx.serve.folders lists",
                          folder);
    struct strings options = {0};
    struct error error;
    strings_add_all(arena, &options, &call->service->options);
    STRINGS_ADD(arena, &options, "--enforce", "--quiet", "--workspace",
                find_workspace(arena, listed, real));
    struct settings *settings = &call->invocation.settings;
    if (!options_read(arena, (char **)options.items, NULL, &call->invocation, &error))
        return api_refuse(call, 500, "%s", error.text);
    call->real_folder = real;
    settings->task.name = NULL;
    settings->limits.timeout_ms = settings->limits.timeout_ms ?: CHECK_TIMEOUT_MS;
    settings->audit.session = call->session;
    settings->audit.user = call->user;
    audit_configure(&settings->audit);
    return true;
}

void api_land(struct api_call *call, struct landing *landing, const unsigned *outdated)
{
    static const unsigned statuses[] = {[LANDING_DONE] = 200,
                                        [LANDING_CONFLICT] = 409,
                                        [LANDING_CHECK_FAILED] = 422,
                                        [LANDING_FAILED] = 500};
    struct error error;
    landing->captures = true;
    enum landing_outcome outcome = landing_run(landing, &error);
    call->status = outcome == LANDING_OUTDATED ? *outdated : statuses[outcome];
    call->reply = task_view_landing(landing, outcome, &error);
}

static void show_task(struct api_call *call, const struct task *task)
{
    struct arena *arena = call->arena;
    AUTO_TASK_CHANGES struct task_changes changes = {
        .arena = arena, .task = task, .settings = &call->invocation.settings};
    struct error error;
    if (!task_changes_find(&changes, &error)) {
        api_refuse(call, 500, "%s", error.text);
        return;
    }
    task_changes_add_layers(&changes);
    json_put_text(arena, call->reply, "name", task->name);
    json_put_text(arena, call->reply, "digest",
                  arena_copy(arena, task_changes_digest(&changes).text));
    json_put_bool(arena, call->reply, "running", task_find_user(task, TASK_RUNNING));
    struct json *entry =
        json_put(call->reply, "changes", changes_json(arena, &changes.differences))->first;
    size_t bytes = 0;
    EACH (difference, &changes.differences) {
        if (!compare_is_shown(&changes.differences, difference))
            continue;
        const char *patch = bytes < MOST_PATCH_BYTES ? task_view_patch(&changes, difference) : NULL;
        bytes += patch ? strlen(patch) : 0;
        json_put_text(arena, entry, "patch", patch);
        entry = entry->next;
    }
    json_put(call->reply, "withheld", task_view_reasons(arena, &changes.withheld));
}

static void drop_task(struct api_call *call, struct task *task)
{
    const char *lost = task_changes_unapplied(call->arena, task, SIZE_MAX);
    struct error error;
    json_put_bool(call->arena, call->reply, "dropped", true);
    json_put_text(call->arena, call->reply, "discarded", lost);
    if (!task_remove(task, &error))
        api_refuse(call, error.code ? 500 : 409, "%s", error.text);
}

static void serve_task(struct api_call *call, const char *name, const char *action,
                       const struct json *body)
{
    struct task task;
    struct error error;
    bool is_post = text_equal(call->method, "POST");
    if (!task_check_name(name, &error)) {
        api_refuse(call, 400, "%s", error.text);
    } else if (!task_view_open(call->arena, &call->invocation.settings, name, &task, &error)) {
        api_refuse(call, error.code == ENOENT ? 404 : 500, "%s", error.text);
    } else if (!action && text_equal(call->method, "GET")) {
        show_task(call, &task);
    } else if (!action && text_equal(call->method, "DELETE")) {
        drop_task(call, &task);
    } else if (is_post && (text_equal(action, "apply") || text_equal(action, "check"))) {
        const struct json *digest = json_get(body, "digest");
        AUTO_LANDING struct landing landing = {.changes = {.arena = call->arena,
                                                           .task = &task,
                                                           .settings = &call->invocation.settings},
                                               .applies = text_equal(action, "apply"),
                                               .digest = digest ? json_text(digest) ?: "" : NULL};
        api_land(call, &landing, &(unsigned){409});
    } else {
        api_refuse(call, 405, "a task takes GET, DELETE, and POST to its /check or /apply");
    }
}

static void serve_tasks(struct api_call *call, const struct strings *parts)
{
    struct error error;
    const struct json *body =
        bundle_parse(call->arena, buffer_text(call->body), call->body->length, &error);
    if (!body)
        api_refuse(call, 400, "%s", error.text);
    else if (!api_admit_folder(call, call->folder ?: json_get_text(body, "folder") ?: call->service->folders.items[0]))
        return;
    else if (parts->count > 2)
        serve_task(call, parts->items[2], parts->items[3], body);
    else if (text_equal(call->method, "GET"))
        call->reply = task_view_list(call->arena, &call->invocation.settings);
    else
        api_refuse(call, 405, "/v1/tasks takes GET");
}

static void log_call(const struct api_call *call)
{
    struct arena *arena = call->arena;
    const struct settings *settings = &call->invocation.settings;
    struct strings command = {0};
    STRINGS_ADD(arena, &command, call->method,
                describe_redact(arena, settings, arena_format(arena, "%.200s", call->path)));
    struct json *record =
        audit_record(arena, "request", call->real_folder ? settings->workspace.identity : "",
                     call->status == 200 ? "host" : "refused");
    json_put(record, "command", json_new_strings(arena, &command));
    json_put_integer(arena, record, "status", call->status);
    if (json_get_text(call->reply, "error"))
        json_put_text(arena, record, "reason",
                      describe_redact(arena, settings, json_get_text(call->reply, "error")));
    audit_write(arena, record);
}

void api_answer(struct api_call *call)
{
    struct arena *arena = call->arena;
    struct strings parts = text_split(arena, call->path, "/");
    const char *subject = parts.count > 1 && parts.count < 5 ? parts.items[1] : "";
    struct audit_settings audit = call->service->audit;
    audit.session = call->session = session_new_id(arena);
    audit.user = call->user;
    audit_configure(&audit);
    call->status = 200;
    call->reply = json_new(arena, JSON_OBJECT);
    if (text_equal(subject, "tasks"))
        serve_tasks(call, &parts);
    else if (text_equal(call->path, "/v1/folders") && text_equal(call->method, "GET"))
        call->reply = json_new_strings(arena, &call->service->folders);
    else if (!text_equal(call->path, "/v1/apply"))
        api_refuse(call, 404, "there is no such route; /openapi.json describes them");
    else if (text_equal(call->method, "POST"))
        api_post_bundle(call);
    else
        api_refuse(call, 405, "/v1/apply takes POST");
    if (call->status != 200 || !text_equal(call->method, "GET"))
        log_call(call);
}

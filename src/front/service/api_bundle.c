/* POST /v1/apply. The bundle becomes a task that holds only its own files. */
#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "front/service/bundle.h"
#include "front/service/routes.h"
#include "policy/plan/intake.h"
#include "run/audit/audit.h"
#include "run/task/landing.h"
#include "workspace/task/file_tree.h"

#include <fcntl.h>
#include <string.h>

/* No NAME can be this, and landings take turns. */
#define STAGED_NAME ".bundle"

struct posted_bundle {
    struct api_call *call;
    struct bundle bundle;
    struct task task;
    unsigned status; /* of a refusal once it is its turn */
};

static bool check_path(struct api_call *call, const struct plan_intake *intake,
                       struct bundle_file *file)
{
    struct arena *arena = call->arena;
    const char *top = call->invocation.settings.workspace.identity;
    const char *named = path_join(arena, call->real_folder, file->path);
    const char *real = path_clean(arena, path_resolve(arena, named));
    const char *entry = path_clean(
        arena, path_join(arena, path_resolve(arena, path_parent(arena, named)), path_name(named)));
    const char *paths[] = {real, entry, path_clean(arena, named)};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        const char *below = path_below(paths[i], call->real_folder);
        if (!below || !*below || (!i && path_read_link(arena, AT_FDCWD, real)))
            return api_refuse(call, 403, "%.200s does not lead to a file in the folder",
                              file->path);
        struct setting refusal =
            plan_intake_refusal(arena, intake, path_below(paths[i], top), true);
        if (refusal.value)
            return api_refuse(call, 403, "%.200s is guarded: %s", refusal.value, refusal.origin);
    }
    file->below = path_below(file->bytes ? real : entry, top);
    return true;
}

static bool check_paths(struct posted_bundle *posted)
{
    struct api_call *call = posted->call;
    const struct settings *settings = &call->invocation.settings;
    struct plan_intake intake;
    struct map seen = {0};
    struct error error;
    if (!plan_intake_start(call->arena, settings, NULL, &intake, &error))
        return api_refuse(call, 403, "%s", error.text);
    struct setting refusal = plan_intake_refusal(
        call->arena, &intake, path_below(call->real_folder, settings->workspace.identity), false);
    if (refusal.value)
        return api_refuse(call, 403, "the folder is guarded: %s", refusal.origin);
    EACH (file, &posted->bundle.files) {
        if (!check_path(call, &intake, file))
            return false;
        if (!map_add(call->arena, &seen, file->below))
            return api_refuse(call, 400, "%.200s is given twice", file->path);
    }
    return true;
}

static bool check_commands(const struct posted_bundle *posted)
{
    EACH (command, &posted->bundle.commands)
        if (!strings_contain(&posted->call->service->commands, *command))
            return api_refuse(posted->call, 403,
                              "qodersbx.serve.commands does not list the command `%.200s`",
                              *command);
    return true;
}

static struct sha256_hex sum_of(struct safe_path *files, const char *path)
{
    AUTO_CLOSE int fd = file_tree_open(files, path);
    struct sha256 hash;
    char piece[64 * 1024];
    sha256_start(&hash);
    for (ssize_t got; (got = read(fd, piece, sizeof piece)) > 0;)
        sha256_add(&hash, piece, (size_t)got);
    return fd < 0 ? (struct sha256_hex){0} : sha256_finish_hex(&hash);
}

/* The copy is ours alone, and has no link on the way to a file. */
static bool write_file(struct arena *arena, struct safe_path *files, const struct bundle_file *file,
                       struct error *error)
{
    struct strings steps = text_split(arena, file->below, "/");
    for (steps.count = 1; file->bytes && steps.items[steps.count]; steps.count++) {
        const char *folder = strings_join(arena, &steps, "/");
        (void)!mkdirat(safe_path_parent(files, folder), path_name(folder), 0777);
    }
    int parent = safe_path_parent(files, file->below);
    const char *name = path_name(file->below);
    if (!file->bytes)
        return parent < 0 || unlinkat(parent, name, 0) == 0 || errno == ENOENT ||
               error_errno(error, "cannot delete %s", file->path);
    struct stat old = {0};
    if (parent >= 0 && fstatat(parent, name, &old, AT_SYMLINK_NOFOLLOW) == 0)
        unlinkat(parent, name, 0);
    AUTO_CLOSE int fd =
        parent < 0 ? -1 : openat(parent, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return (fd >= 0 && file_write_all(fd, file->bytes, file->length) &&
            (!S_ISREG(old.st_mode) || fchmod(fd, old.st_mode & ACCESSPERMS) == 0)) ||
           error_errno(error, "cannot write %s", file->path);
}

static bool write_files(struct posted_bundle *posted, struct error *error)
{
    AUTO_CLOSE int root = open(posted->task.files, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct safe_path files = safe_path_start(root);
    const struct bundle_file *changed = NULL;
    bool is_written = true;
    EACH (file, &posted->bundle.files) {
        if (file->base_sha256 && !text_equal(sum_of(&files, file->below).text, file->base_sha256))
            changed = changed ?: file;
        is_written = is_written && write_file(posted->call->arena, &files, file, error);
    }
    safe_path_end(&files);
    /* What the staged files' names or contents show to be guarded is the earlier refusal. */
    AUTO_TASK_CHANGES struct task_changes changes = {.arena = posted->call->arena,
                                                     .task = &posted->task,
                                                     .settings =
                                                         &posted->call->invocation.settings};
    if (is_written && task_changes_find(&changes, error) && changes.withheld.count) {
        posted->status = 403;
        return error_set(error, "%s is guarded: %s", changes.withheld.items->value,
                         changes.withheld.items->origin);
    }
    return is_written && (!changed || error_set(error, "%s is not the file that baseSha256 names",
                                                changed->path));
}

static bool stage(struct landing *landing, struct error *error)
{
    struct posted_bundle *posted = landing->context;
    struct arena *arena = posted->call->arena;
    struct strings paths = {0};
    EACH (file, &posted->bundle.files)
        strings_add(arena, &paths, file->below);
    posted->status = 500;
    if (!task_remove(&posted->task, error) ||
        !task_create_part(arena, &paths, &posted->task, error))
        return false;
    posted->status = 409;
    return write_files(posted, error);
}

void api_post_bundle(struct api_call *call)
{
    struct posted_bundle posted = {.call = call};
    const struct settings *settings = &call->invocation.settings;
    struct error error;
    if (!bundle_read(call->arena, buffer_text(call->body), call->body->length, &posted.bundle,
                     &error)) {
        api_refuse(call, 400, "%s", error.text);
        return;
    }
    call->session = posted.bundle.session;
    if (!api_admit_folder(call, posted.bundle.folder) || !check_paths(&posted) ||
        !check_commands(&posted))
        return;
    posted.task = task_at(call->arena, settings->workspace.identity, STAGED_NAME);
    posted.task.name = posted.bundle.session;
    AUTO_LANDING struct landing landing = {
        .changes = {.arena = call->arena, .task = &posted.task, .settings = settings},
        .checks = posted.bundle.commands,
        .checks_folder = call->real_folder,
        .applies = true,
        .may_start = stage,
        .context = &posted};
    api_land(call, &landing, &posted.status);
    if (landing.turn > 0 && !task_remove(&posted.task, &error))
        event_warning("the bundle's copy is left: %s", error.text);
}

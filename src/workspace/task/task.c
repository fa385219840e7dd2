#include "workspace/task/task.h"

#include "base/clock.h"
#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "protocol/wire.h"

#include <ctype.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

enum { RECORD_VERSION = 1, LONGEST_NAME = 64, MAX_RECORD = 16 << 20, STOP_MS = 30000 };

/* Closing any descriptor of that file would drop this process's locks. */
static int users = -1;
static bool is_layered;

bool task_check_name(const char *name, struct error *error)
{
    size_t length = text_name_length(name, "._-");
    return (isalnum((unsigned char)*name) && !name[length] && length <= LONGEST_NAME) ||
           error_set(error,
                     "\"%.80s\" cannot name a task; use up to %d letters, digits and ._-, and "
                     "start with a letter or a digit",
                     name, LONGEST_NAME);
}

struct task task_at(struct arena *arena, const char *project, const char *name)
{
    const char *folder =
        arena_format(arena, "%s/tasks/%s", state_workspace_folder(arena, project), name);
    return (struct task){.name = name,
                         .project = project,
                         .folder = folder,
                         .files = path_join(arena, folder, "files")};
}

struct task task_stage_of(struct arena *arena, const struct task *task)
{
    return (struct task){.name = task->name,
                         .project = task->project,
                         .folder = path_join(arena, task->folder, "stage"),
                         .files = path_join(arena, task->folder, "stage/files")};
}

bool task_read(struct arena *arena, struct task *task, struct error *error)
{
    const char *path = path_join(arena, task->folder, "record");
    size_t length;
    const char *bytes = file_read(arena, path, MAX_RECORD, &length);
    if (!bytes && errno == ENOENT) {
        error_set(error, "%s has no task %s; `qodersbx task list` shows those it has",
                  task->project, task->name);
        error->code = ENOENT;
        return false;
    }
    if (!bytes)
        return error_errno(error, "cannot read %s", path);
    struct wire wire = {.next = (const unsigned char *)bytes, .left = length};
    if (wire_get_u32(&wire) > RECORD_VERSION)
        return error_set(error, "a later qodersbx made the task %s; upgrade", task->name);
    task->created = (time_t)wire_get_u64(&wire);
    task->objects = wire_get_strings(&wire, arena);
    task->layers = (struct task_layers){0};
    for (uint32_t left = wire_get_u32(&wire); left && !wire.broken; left--) {
        struct task_layer layer = {.path = wire_get_text(&wire, arena)};
        layer.lowers = wire_get_strings(&wire, arena);
        layer.copied_ns = (int64_t)wire_get_u64(&wire);
        PUSH(arena, &task->layers, layer);
    }
    return wire_is_whole(&wire) ||
           error_set(error, "%s is damaged; the task's files are in %s", path, task->files);
}

bool task_write(const struct task *task, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    wire_put_u32(&bytes, RECORD_VERSION);
    wire_put_u64(&bytes, (uint64_t)task->created);
    wire_put_strings(&bytes, &task->objects);
    wire_put_u32(&bytes, (uint32_t)task->layers.count);
    EACH (layer, &task->layers) {
        wire_put_text(&bytes, layer->path);
        wire_put_strings(&bytes, &layer->lowers);
        wire_put_u64(&bytes, (uint64_t)layer->copied_ns);
    }
    return file_replace(path_join(&arena, task->folder, "record"), bytes.bytes, bytes.length, 0600,
                        error);
}

struct strings task_names(struct arena *arena, const char *workspace_state)
{
    struct strings records = dirents_matches(arena, workspace_state, "tasks/*/record");
    EACH (record, &records)
        *record = path_name(path_parent(arena, *record));
    return records;
}

void task_view(struct arena *arena, const struct task *task, struct settings *settings)
{
    settings->task.name = task->name;
    settings->task.objects = task->objects;
    settings->workspace.files = task->files;
    settings->writable.capacity = 0; /* the list may be another's too */
    strings_add(arena, &settings->writable, task->files);
}

bool task_view_named(struct arena *arena, struct settings *settings, struct error *error)
{
    if (!settings->task.name)
        return true;
    struct task task = task_at(arena, settings->workspace.identity, settings->task.name);
    if (!task_check_name(task.name, error) || !task_read(arena, &task, error))
        return false;
    task_view(arena, &task, settings);
    return true;
}

static int open_users(const struct task *task)
{
    AUTO_ARENA struct arena arena = {0};
    return open(path_join(&arena, task->folder, "users"), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

bool task_hold(const struct task *task, enum task_use use, struct error *error)
{
    struct flock byte = {.l_type = F_RDLCK, .l_start = use, .l_len = 1};
    is_layered |= use == TASK_LAYERED;
    users = users < 0 ? open_users(task) : users;
    return fcntl(users, F_SETLK, &byte) == 0 || error_errno(error, "cannot lock %s", task->folder);
}

void task_hold_again(const struct workspace *workspace)
{
    AUTO_ARENA struct arena arena = {0};
    struct task task = {.folder = path_parent(&arena, workspace->files)};
    struct error ignored; /* the launcher has just done the same */
    users = -1;
    if (task_hold(&task, TASK_HELD, &ignored) && is_layered)
        task_hold(&task, TASK_LAYERED, &ignored);
}

pid_t task_find_user(const struct task *task, enum task_use use)
{
    struct flock byte = {.l_type = F_WRLCK, .l_start = use, .l_len = 1};
    AUTO_CLOSE int own = users < 0 ? open_users(task) : -1;
    return fcntl(users < 0 ? own : users, F_GETLK, &byte) == 0 && byte.l_type != F_UNLCK
               ? LARGER(byte.l_pid, 0)
               : 0;
}

bool task_remove(const struct task *task, struct error *error)
{
    if (access(task->folder, F_OK) < 0)
        return true;
    AUTO_CLOSE int lock = state_lock_folder(task->folder, error);
    if (lock < 0)
        return false;
    pid_t user = task_find_user(task, TASK_RUNNING);
    uint64_t deadline = clock_ms() + STOP_MS;
    for (pid_t keeper, told = 0; !user && (keeper = task_find_user(task, TASK_HELD));
         told = keeper) {
        if (keeper != told)
            kill(keeper, SIGTERM);
        user = clock_ms() > deadline ? keeper : 0;
        poll(NULL, 0, 5);
    }
    if (user)
        return error_set(error, "process %d still works in the task %s; end it first", user,
                         task->name);
    /* The record goes first, so that a half-removed copy never passes for the task's deletions. */
    return file_remove_tree(lock, "record", error) &&
           file_remove_tree(AT_FDCWD, task->folder, error);
}

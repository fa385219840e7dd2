#include "workspace/task/task_layers.h"

#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "workspace/task/file_tree.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/capability.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { READ_WHOLE = 64 * 1024 };

static const char *own_folder(struct arena *arena, const struct task *task,
                              const struct task_layer *layer, const char *name)
{
    return arena_format(arena, "%s/layers/%td/%s", task->folder, layer - task->layers.items, name);
}

static int open_folder(const char *path)
{
    return file_open_no_links(AT_FDCWD, path, O_PATH | O_DIRECTORY);
}

/* By descriptor, since a sandbox can change both the project and the task. They stay open, in a
 * process that is about to end. */
static const char *handle(struct arena *arena, const char *path)
{
    int fd = open_folder(path);
    return fd < 0 ? NULL : arena_format(arena, "/proc/self/fd/%d", fd);
}

static const char *own_handle(struct arena *arena, const struct task *task,
                              const struct task_layer *layer, const char *name)
{
    struct error ignored;
    const char *path = own_folder(arena, task, layer, name);
    return file_make_folders(path, 0755, &ignored) ? handle(arena, path) : "";
}

static bool mount_layer(struct arena *arena, const struct task *task,
                        const struct task_layer *layer)
{
    const char *point = handle(arena, path_join(arena, task->files, layer->path));
    struct strings lowers = {0};
    EACH (path, &layer->lowers) {
        const char *lower = handle(arena, *path);
        if (lower)
            strings_add(arena, &lowers, lower);
    }
    if (!lowers.count)
        strings_add(arena, &lowers, own_handle(arena, task, layer, "empty"));
    const char *options = arena_format(
        arena, "userxattr,lowerdir=%s,upperdir=%s,workdir=%s", strings_join(arena, &lowers, ":"),
        own_handle(arena, task, layer, "upper"), own_handle(arena, task, layer, "work"));
    return !point || mount("overlay", point, "overlay", MS_NOSUID | MS_NODEV, options) == 0;
}

static bool mount_all(struct arena *arena, const struct task *task)
{
    uid_t uid = geteuid();
    gid_t gid = getegid();
    if (unshare(CLONE_NEWNS | (uid ? CLONE_NEWUSER : 0)) < 0 ||
        (uid &&
         !(file_write_text("/proc/self/setgroups", "deny") &&
           file_write_text("/proc/self/gid_map", arena_format(arena, "%u %u 1", gid, gid)) &&
           file_write_text("/proc/self/uid_map", arena_format(arena, "%u %u 1", uid, uid)))) ||
        mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
        return false;
    process_raise_file_limit();
    EACH (layer, &task->layers)
        if (!layer->copied_ns && !mount_layer(arena, task, layer))
            return false;
    return true;
}

static bool drop_capabilities(void)
{
    cap_t none = cap_init();
    bool is_dropped = cap_set_proc(none) == 0;
    cap_free(none);
    return is_dropped;
}

static bool join(struct arena *arena, const struct task *task, pid_t member, struct error *error)
{
    AUTO_CLOSE int users = open(arena_format(arena, "/proc/%d/ns/user", member), O_CLOEXEC);
    AUTO_CLOSE int mounts = open(arena_format(arena, "/proc/%d/ns/mnt", member), O_CLOEXEC);
    const char *current = path_real(arena, ".");
    if (users < 0 || mounts < 0 || (geteuid() && setns(users, CLONE_NEWUSER) < 0) ||
        setns(mounts, CLONE_NEWNS) < 0 || (geteuid() && !drop_capabilities()) ||
        (current && chdir(current) < 0))
        return error_errno(error, "cannot join process %d in the task %s", member, task->name);
    return task_hold(task, TASK_LAYERED, error);
}

/* A process that has the overlays, and waits to be killed; 0 if they cannot be mounted. Tried apart
 * from us, since there is no way back out of a user namespace. */
static pid_t start_helper(struct arena *arena, const struct task *task)
{
    pid_t helper = fork();
    if (helper == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 && mount_all(arena, task))
            raise(SIGSTOP);
        _exit(STATUS_FAILED);
    }
    int status = 0;
    return helper > 0 && waitpid(helper, &status, WUNTRACED) > 0 && WIFSTOPPED(status) ? helper : 0;
}

static void end_helper(pid_t helper)
{
    if (helper && kill(helper, SIGKILL) == 0)
        waitpid(helper, NULL, 0);
}

static bool copy_tree(int from, int to, const char *label, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FILE_COPY struct file_copy copy = {.from = safe_path_start(from),
                                            .to = safe_path_start(to)};
    struct listing listing;
    bool is_copied = file_tree_list(&arena, &(struct file_tree){.root = from}, &listing, error);
    for (size_t i = 1; is_copied && i < listing.count; i++) {
        is_copied = listing.items[i]->omission ||
                    file_tree_copy(&copy, listing.items[i], READ_WHOLE, error);
        event_progress(label, i, listing.count);
    }
    event_progress_end();
    return is_copied;
}

/* What was written to an overlay shows only through its mount, in the helper's namespace. */
static int open_content(struct arena *arena, const struct task *task,
                        const struct task_layer *layer, pid_t helper)
{
    if (!helper)
        return open_folder(layer->lowers.items[layer->lowers.count - 1]);
    AUTO_CLOSE int root = open(arena_format(arena, "/proc/%d/root", helper), O_PATH | O_CLOEXEC);
    return file_open_no_links(root, path_join(arena, task->files, layer->path) + 1,
                              O_PATH | O_DIRECTORY);
}

static bool copy_layer(struct arena *arena, struct task *task, struct task_layer *layer,
                       struct error *error)
{
    const char *draft = own_folder(arena, task, layer, "draft");
    bool is_plain = layer->lowers.count == 1 && !task_layers_has_changed(task, layer);
    pid_t helper = is_plain ? 0 : start_helper(arena, task);
    if (!is_plain && !helper)
        return error_set(error, "cannot mount the overlay that holds the task's %s", layer->path);
    AUTO_CLOSE int from = open_content(arena, task, layer, helper);
    bool is_copied =
        file_remove_tree(AT_FDCWD, draft, error) && file_make_folders(draft, 0755, error);
    AUTO_CLOSE int to = open_folder(draft);
    event_emit(
        &(struct event){.type = EVENT_NOTICE,
                        .audience = AUDIENCE_NO_TERMINAL,
                        .text = arena_format(arena, "copying %s into the task", layer->path)});
    is_copied =
        is_copied &&
        (from < 0 || copy_tree(from, to, arena_format(arena, "copying %s", layer->path), error));
    fd_close(&from);
    end_helper(helper);
    const char *point = path_join(arena, task->files, layer->path);
    AUTO_CLOSE int parent = open_folder(path_parent(arena, point));
    /* It is full already if we were killed just here. */
    if (is_copied && parent >= 0 && renameat(AT_FDCWD, draft, parent, path_name(point)) < 0 &&
        errno != ENOTEMPTY && errno != ENOTDIR)
        return error_errno(error, "cannot put %s in place", layer->path);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    layer->copied_ns = listing_time(now);
    return is_copied && task_write(task, error) &&
           file_remove_tree(AT_FDCWD, own_folder(arena, task, layer, ""), error);
}

bool task_layers_attach(struct arena *arena, struct task *task, bool may_overlay,
                        struct error *error)
{
    bool has_overlays = false;
    EACH (layer, &task->layers)
        has_overlays |= !layer->copied_ns;
    pid_t member = has_overlays ? task_find_user(task, TASK_LAYERED) : 0;
    if (member && !may_overlay)
        return error_set(error,
                         "process %d has the task %s on a backend with overlays; use that backend, "
                         "or end it (`qodersbx stop`)",
                         member, task->name);
    if (member && join(arena, task, member, error))
        return true;
    if (member && task_find_user(task, TASK_LAYERED)) /* else it has just ended */
        return task_find_user(task, TASK_LAYERED) != member &&
               task_layers_attach(arena, task, true, error);
    pid_t helper = has_overlays && may_overlay ? start_helper(arena, task) : 0;
    bool is_ready = !helper || join(arena, task, helper, error);
    end_helper(helper);
    EACH (layer, &task->layers)
        is_ready =
            is_ready && (helper || layer->copied_ns || copy_layer(arena, task, layer, error));
    return is_ready;
}

struct freshness {
    int64_t since_ns;
    bool has_newer;
};

static enum omission look_for_newer(void *context, int parent, const struct item *item)
{
    struct freshness *freshness = context;
    struct stat status;
    freshness->has_newer =
        freshness->has_newer ||
        (fstatat(parent, path_name(item->path), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
         listing_time(status.st_ctim) > freshness->since_ns);
    return freshness->has_newer ? OMIT_GENERATED : OMIT_NOTHING;
}

bool task_layers_has_changed(const struct task *task, const struct task_layer *layer)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int root = open_folder(task_layers_content(&arena, task, layer).items[0]);
    struct freshness freshness = {.since_ns = layer->copied_ns};
    struct listing listing = {0};
    struct error ignored;
    if (root >= 0)
        file_tree_list(&arena, &(struct file_tree){root, {0}, look_for_newer, &freshness}, &listing,
                       &ignored);
    return layer->copied_ns ? freshness.has_newer : listing.count > 1;
}

struct strings task_layers_content(struct arena *arena, const struct task *task,
                                   const struct task_layer *layer)
{
    struct strings folders = {0};
    strings_add(arena, &folders,
                layer->copied_ns ? path_join(arena, task->files, layer->path)
                                 : own_folder(arena, task, layer, "upper"));
    if (!layer->copied_ns)
        strings_add_all(arena, &folders, &layer->lowers);
    return folders;
}

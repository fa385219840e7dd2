#include "run/task/checks.h"

#include "base/file.h"
#include "base/line.h"
#include "base/path.h"
#include "base/process.h"
#include "run/run.h"
#include "run/task/task_entry.h"
#include "workspace/task/file_tree.h"
#include "workspace/task/task_layers.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { OUTPUT_KEPT = 256 * 1024 };

static void use_layer(struct arena *arena, struct task *stage, int root, struct task_layer layer)
{
    struct safe_path files = safe_path_start(root);
    (void)!mkdirat(safe_path_parent(&files, layer.path), path_name(layer.path), 0777);
    safe_path_end(&files);
    EACH (each, &stage->layers) {
        if (text_equal(each->path, layer.path)) {
            *each = layer;
            return;
        }
    }
    PUSH(arena, &stage->layers, layer);
}

/* The checks get the task's dependencies where it has installed any, and else the project's. */
static void use_dependencies(const struct task_changes *changes, struct task *stage, int root)
{
    struct arena *arena = changes->arena;
    const struct task *task = changes->task;
    EACH (layer, &task->layers)
        EACH (withheld, &changes->withheld)
            if (withheld->value == layer->path)
                use_layer(
                    arena, stage, root,
                    (struct task_layer){layer->path, task_layers_content(arena, task, layer), 0});
    EACH (path, &changes->dependencies) {
        struct task_layer layer = {.path = *path};
        strings_add(arena, &layer.lowers, path_join(arena, task->files, *path));
        use_layer(arena, stage, root, layer);
    }
}

static bool make_stage(struct landing *landing, struct task *stage, struct error *error)
{
    struct arena *arena = landing->changes.arena;
    AUTO_CLOSE int lock = -1;
    event_mute(true); /* what a copy lacks was said when the task began */
    bool is_made = task_remove(stage, error) &&
                   task_entry_make(arena, landing->changes.settings, stage, &lock, error);
    event_mute(false);
    if (!is_made)
        return false;
    AUTO_CLOSE int root = file_open_no_links(AT_FDCWD, stage->files, O_PATH | O_DIRECTORY);
    struct safe_path files = safe_path_start(root);
    struct changes steps = {0};
    EACH (step, &landing->merge.steps) {
        struct change same = *step;
        same.present = file_tree_examine(arena, &files, apply_path(step));
        if (same.wanted || same.present)
            PUSH(arena, &steps, same);
    }
    safe_path_end(&files);
    struct apply_source source = task_merge_source(&landing->merge);
    if (apply_changes(root, &steps, &source, path_join(arena, stage->folder, "journal"), error) !=
        APPLY_DONE)
        return false;
    use_dependencies(&landing->changes, stage, root);
    return task_write(stage, error);
}

static void write_line(UNUSED void *context, const struct event *event)
{
    if (event->text && event->type != EVENT_PROGRESS && event->audience != AUDIENCE_PROGRAMS)
        line_write(STDERR_FILENO, event->type == EVENT_WARNING, event->text);
}

/* In a process of its own, which may enter the stage's namespace. */
static int run_check(const struct landing *landing, struct task *stage, const char *command)
{
    struct arena *arena = landing->changes.arena;
    struct settings own = *landing->changes.settings;
    const struct settings *settings = &own;
    struct error error;
    AUTO_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    own.folder = (strings_contain(&landing->checks, command) ? landing->checks_folder : NULL)
                     ?: own.workspace.identity;
    own.enabled = own.enforced = true;
    own.checkpoint.mode = CHECKPOINT_NEVER;
    signal(SIGPIPE, SIG_IGN);
    event_listen(write_line, NULL);
    if (!task_entry_enter(arena, &settings, stage, &error)) {
        event_warning("%s", error.text);
        return STATUS_FAILED;
    }
    struct run_request request = {.id = run_new_id(arena),
                                  .settings = settings,
                                  .script = command,
                                  .streams = {nothing, STDOUT_FILENO, STDERR_FILENO},
                                  .events.listener = write_line};
    return run_command(arena, &request).status;
}

/* Keeps the end, where a failure is told. */
static const char *read_output(struct arena *arena, int fd)
{
    AUTO_BUFFER struct buffer kept = {0};
    bool is_cut = false;
    for (ssize_t got; (got = read(fd, buffer_reserve(&kept, OUTPUT_KEPT), OUTPUT_KEPT)) > 0;) {
        buffer_commit(&kept, (size_t)got);
        is_cut |= kept.length > OUTPUT_KEPT;
        buffer_consume(&kept, kept.length - SMALLER(kept.length, (size_t)OUTPUT_KEPT));
    }
    for (size_t i = 0; i < kept.length; i++)
        kept.bytes[i] = (char)(kept.bytes[i] ?: ' ');
    return arena_format(arena, "%s%s", is_cut ? "[the start was cut]\n" : "", buffer_text(&kept));
}

static bool add_result(struct landing *landing, struct task *stage, const char *command,
                       struct error *error)
{
    struct arena *arena = landing->changes.arena;
    int ends[2] = {-1, -1};
    if (!landing->captures)
        event_notice("checking: %s", command);
    fflush(stdout);
    pid_t child = landing->captures && pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (child == 0) {
        int output = landing->captures ? ends[1] : STDOUT_FILENO;
        int errors = landing->captures ? ends[1] : STDERR_FILENO;
        _exit(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 &&
                      process_keep_descriptors((int[]){-1, output, errors}, 3)
                  ? run_check(landing, stage, command)
                  : STATUS_FAILED);
    }
    fd_close(&ends[1]);
    AUTO_CLOSE int output = ends[0];
    struct check_result result = {command, 0,
                                  landing->captures ? read_output(arena, output) : NULL};
    if (child < 0 || waitpid(child, &result.status, 0) < 0)
        return error_errno(error, "cannot run the check");
    result.status = process_shell_status(result.status);
    PUSH(arena, &landing->results, result);
    return true;
}

bool checks_run(struct landing *landing, struct error *error)
{
    struct arena *arena = landing->changes.arena;
    struct strings commands = {0};
    EACH (check, &landing->changes.settings->task.checks)
        strings_add_once(arena, &commands, check->value);
    EACH (check, &landing->checks)
        strings_add_once(arena, &commands, *check);
    if (!commands.count)
        return true;
    struct task stage = task_stage_of(arena, landing->changes.task);
    bool is_fine = make_stage(landing, &stage, error) ||
                   error_wrap(error, "cannot make a copy for the checks");
    for (size_t i = 0;
         is_fine && i < commands.count && (!i || !landing->results.items[i - 1].status); i++)
        is_fine = add_result(landing, &stage, commands.items[i], error);
    struct error later;
    if (!task_remove(&stage, &later))
        event_warning("the checks' copy is left: %s", later.text);
    return is_fine;
}

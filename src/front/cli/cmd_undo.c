#include "base/path.h"
#include "front/cli/changes.h"
#include "front/cli/question.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/cli/undo_report.h"
#include "run/warm/warm_list.h"
#include "workspace/activity.h"
#include "workspace/baseline.h"
#include "workspace/restore.h"
#include "workspace/task/task_base.h"
#include "workspace/writers.h"

#include <inttypes.h>
#include <stdio.h>

enum { PATHS_IN_A_HINT = 5 };

static bool has_gvisor_sandbox(struct arena *arena, const char *workspace)
{
    struct warm_list sandboxes = {0};
    struct error ignored;
    warm_list_read(arena, LISTED_SANDBOXES, &sandboxes, &ignored);
    EACH (entry, &sandboxes)
        if (text_equal(entry->workspace, workspace) && text_equal(entry->backend, "runsc"))
            return true;
    return false;
}

/* The files that undo would replace or remove, and that were last changed while no command ran.
 * With no command since the checkpoint, all of it is the user's own, and meant to go. */
static struct strings find_later_work(struct arena *arena, struct checkpoint_work *work,
                                      const struct comparison *comparison,
                                      const struct periods *periods)
{
    struct strings paths = {0};
    EACH (difference, &comparison->differences) {
        const struct item *item = difference->present;
        /* A branch that moves gets a line of its own. */
        if (difference->exception || !item || S_ISDIR(item->mode) ||
            strings_contain(&comparison->paths, item->path) ||
            (listing_in_vcs(item->path) && !text_equal(path_name(item->path), "config")))
            continue;
        struct stat status;
        if (safe_path_examine(&work->files, item->path, &status) &&
            !activity_covers(periods, listing_time(status.st_ctim)))
            strings_add(arena, &paths, arena_copy(arena, item->path));
    }
    return paths;
}

/* Someone who names a checkpoint or paths, or who took the checkpoint by hand, has chosen. */
static bool wants_later_work_kept(struct arena *arena, const struct invocation *invocation,
                                  const struct comparison *comparison, const struct strings *paths)
{
    if (!paths->count || invocation->yes || invocation->dry_run || invocation->words.count ||
        text_starts_with(comparison->checkpoint.reason, "manual") || !isatty(STDIN_FILENO))
        return false;
    const char *facts =
        arena_format(arena, "changed while no command was running, so perhaps your own work:%s",
                     undo_report_paths(arena, paths));
    return question_ask(facts, "Undo these as well as the rest?") == RUN_NO;
}

static void name_later_work(struct arena *arena, const struct settings *settings,
                            const struct strings *paths, const struct undo *undo)
{
    if (!paths->count || undo->kept.count)
        return;
    event_warning("%s, though changed while no command was running:",
                  undo->saved ? "undone too" : "would be undone too");
    struct strings words = {0};
    EACH (path, paths) {
        event_warning("  %s", line_printable(arena, *path));
        bool at_top = text_equal(settings->folder, settings->workspace.identity) && **path != '-';
        strings_add(arena, &words,
                    at_top ? *path : path_join(arena, settings->workspace.identity, *path));
    }
    if (undo->saved)
        event_warning("to get %s back: qodersbx undo --to %" PRIu64 " %s",
                      paths->count == 1 ? "it" : "them", undo->saved,
                      words.count > PATHS_IN_A_HINT
                          ? "PATH..."
                          : line_printable(arena, strings_quote(arena, &words)));
}

static bool report(struct arena *arena, const struct comparison *comparison,
                   const struct undo *undo, bool dry_run, struct error *error)
{
    undo_report_branches(arena, comparison, dry_run);
    size_t missed = undo_report_exceptions(arena, comparison, undo, dry_run);
    bool can_retry = false;
    EACH (difference, &comparison->differences)
        can_retry |= compare_is_missed(difference) && difference->exception != EXCEPT_LOST;
    if (!missed || dry_run)
        return true;
    error_set(error, "%zu path%s not back", missed, missed == 1 ? " is" : "s are");
    return can_retry && error_hint(error, "once the way is clear: qodersbx undo --to %" PRIu64,
                                   comparison->checkpoint.number);
}

static bool keep_changes_since(struct arena *arena, struct checkpoint_work *work, const char *id,
                               struct undo *undo, struct error *error)
{
    AUTO_COMPARISON struct comparison later = {0};
    if (!baseline_choose(work, id, &later, error))
        return false;
    EACH (difference, &later.differences)
        strings_add(arena, &undo->kept, arena_copy(arena, compare_item(difference)->path));
    return true;
}

static void name_kept(struct arena *arena, const struct comparison *comparison,
                      const struct undo *undo, const char *id)
{
    struct strings paths = {0};
    EACH (path, &undo->kept)
        if (compare_find(comparison, *path))
            strings_add(arena, &paths, *path);
    if (paths.count)
        event_notice("left as they are, since they changed after checkpoint %s:%s", id,
                     undo_report_paths(arena, &paths));
}

static bool undo_workspace(struct arena *arena, const struct invocation *invocation, const char *id,
                           const char *keep_since, const struct session_choice *session,
                           struct error *error)
{
    const struct settings *settings = &invocation->settings;
    bool dry_run = invocation->dry_run;
    AUTO_CHECKPOINT_WORK struct checkpoint_work *work =
        changes_open(arena, settings, dry_run ? STORE_READ : STORE_WRITE, error);
    AUTO_COMPARISON struct comparison comparison = {0};
    if (!work ||
        (!dry_run && store_unfinished_undo(&work->store).target && !restore_recover(work, error)) ||
        !changes_choose_session(arena, work, session, &id, error) ||
        !changes_find(arena, work, &invocation->words, id, &comparison, error))
        return false;
    pid_t running;
    int64_t taken_ns =
        listing_time((struct timespec){.tv_sec = (time_t)comparison.checkpoint.time});
    struct periods periods = activity_read(arena, settings->workspace.files, taken_ns, &running);
    if (running)
        event_warning("an agent or a command is still running in this workspace, under %s, and may "
                      "go on changing it",
                      writers_describe(arena, running));
    struct undo undo = {.has_running = running,
                        .has_gvisor = has_gvisor_sandbox(arena, settings->workspace.identity)};
    fstat(STDOUT_FILENO, &undo.outputs[0]);
    fstat(STDERR_FILENO, &undo.outputs[1]);
    if (keep_since && !keep_changes_since(arena, work, keep_since, &undo, error))
        return false;
    undo_protect(work, &comparison, &undo);
    struct strings later =
        keep_since ? (struct strings){0} : find_later_work(arena, work, &comparison, &periods);
    if ((!id || session->is_given) &&
        wants_later_work_kept(arena, invocation, &comparison, &later)) {
        undo.kept = later;
        compare_again(work, &comparison);
        undo_protect(work, &comparison, &undo);
    }
    if (!dry_run && !undo_comparison(arena, work, &comparison, &undo, error))
        return false;
    if (dry_run && !undo_check(arena, work, &comparison, &undo, error))
        event_warning("undo would refuse: %s", error->text);
    if (undo.saved && !settings->task.name)
        task_base_rewind(settings->workspace.identity, comparison.checkpoint.number);
    store_unlock(&work->store);
    event_progress_end();
    if (dry_run)
        undo_report_preview(arena, &comparison);
    else if (!say_is_quiet())
        undo_report_summary(arena, &comparison, &undo);
    fflush(stdout);
    if (undo.saved || dry_run)
        undo_report_unsaved_branch(arena, work, &comparison);
    if (keep_since)
        name_kept(arena, &comparison, &undo, keep_since);
    name_later_work(arena, settings, &later, &undo);
    return report(arena, &comparison, &undo, dry_run, error);
}

static int run(struct arena *arena, char **arguments)
{
    const char *id = NULL;
    const char *keep_since = NULL;
    struct session_choice session = {0};
    const struct own_option own[] = {{.name = "--to", .value = &id},
                                     {.name = "--keep-since", .value = &keep_since},
                                     SESSION_OPTION(&session),
                                     {0}};
    struct invocation invocation;
    struct error error;
    bool done = changes_read_options(arena, arguments, own, &invocation, &error) &&
                undo_workspace(arena, &invocation, id, keep_since, &session, &error);
    return done ? 0 : say_error(&error);
}

const struct subcommand cmd_undo = {
    .name = "undo",
    .usage = "[OPTION...] [--to ID | --session[=ID]] [-n] [PATH...]",
    .summary = "Put the workspace, or these paths, back",
    .details = "  --to ID         The checkpoint; by default the newest that differs\n"
               "  --session[=ID]  The start of that session; by default the latest\n"
               "  --keep-since ID Leave what has changed since that checkpoint\n"
               "  -n, --dry-run   Only list what would be restored and removed\n"
               "  --yes           Do not ask about files changed while no command was running\n"
               "The present state is saved first, so a second undo takes the first one back.\n",
    .run = run,
};

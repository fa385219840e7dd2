#include "base/clock.h"
#include "front/cli/changes.h"
#include "front/cli/launch.h"
#include "front/cli/patch.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "front/cli/task_view.h"
#include "run/audit/audit.h"
#include "workspace/restore.h"
#include "workspace/session.h"

#include <stdio.h>

enum { STATUS_NOT_APPLIED = 1, NAMED_WITHHELD = 20 };

struct task_job {
    struct arena *arena;
    struct invocation invocation;
    struct task task;
    struct strings paths;
    struct strings checks;
    bool json;
    bool patch;
    bool stat;
    bool exit_code;
    struct error error;
};

static int list(struct task_job *job)
{
    struct arena *arena = job->arena;
    const struct json *tasks = task_view_list(arena, &job->invocation.settings);
    if (job->json)
        subcommand_print_json(tasks, JSON_INDENTED);
    else if (!tasks->first)
        event_notice("there is no task here; --task NAME makes one");
    else
        printf("%-24s %-16s %-8s %s\n", "NAME", "CREATED", "CHANGES", "RUNNING");
    JSON_EACH (task, job->json ? NULL : tasks)
        printf("%-24s %-16s %-8s %s\n", json_get_text(task, "name"),
               changes_age(arena, (uint64_t)clock_read_rfc3339(json_get_text(task, "created"))),
               json_get(task, "changes")->text ?: "?",
               json_is_true(json_get(task, "running")) ? "yes" : "no");
    return 0;
}

static void name_withheld(const struct task_changes *changes)
{
    const struct setting_list *withheld = &changes->withheld;
    fflush(stdout);
    for (size_t i = 0; i < SMALLER(withheld->count, (size_t)NAMED_WITHHELD); i++)
        event_warning("not applied: %s (%s)", withheld->items[i].value, withheld->items[i].origin);
    if (withheld->count > NAMED_WITHHELD)
        event_warning("not applied: %zu more, which `qodersbx task check %s --json` lists",
                      withheld->count - NAMED_WITHHELD, changes->task->name);
}

static void print_list(const struct task_changes *changes)
{
    EACH (difference, &changes->differences)
        if (compare_is_shown(&changes->differences, difference))
            changes_print(compare_word(difference), difference);
    if (!changes->differences.count)
        event_notice("the task %s has no changes to apply", changes->task->name);
}

static struct task_changes changes_of(struct task_job *job)
{
    return (struct task_changes){.arena = job->arena,
                                 .task = &job->task,
                                 .settings = &job->invocation.settings,
                                 .paths = job->paths};
}

static int diff(struct task_job *job)
{
    AUTO_TASK_CHANGES struct task_changes changes = changes_of(job);
    const struct patch_source source = {&changes, task_changes_read, true};
    if (job->patch + job->stat + job->json > 1) {
        error_set(&job->error, "--patch, --stat and --json do not go together; choose one");
        return STATUS_FAILED;
    }
    if (!task_changes_find(&changes, &job->error) ||
        (job->patch && !patch_print(&source, &changes.differences, stdout, &job->error)) ||
        (job->stat && !patch_print_stat(&source, &changes.differences, &job->error)))
        return STATUS_FAILED;
    if (job->json)
        subcommand_print_json(changes_json(job->arena, &changes.differences), JSON_INDENTED);
    else if (!job->patch && !job->stat)
        print_list(&changes);
    name_withheld(&changes);
    return job->exit_code && changes.differences.count;
}

static void tell_of_landing(const struct landing *landing, enum landing_outcome outcome,
                            const struct error *error)
{
    const char *name = landing->changes.task->name;
    if (outcome == LANDING_DONE && !say_is_quiet())
        print_list(&landing->changes);
    name_withheld(&landing->changes);
    EACH (conflict, &landing->merge.conflicts)
        event_warning("conflict in %s: %s", conflict->value, conflict->origin);
    if (outcome == LANDING_CONFLICT)
        event_warning("nothing was changed; make the task's files agree with yours, or name the "
                      "other paths to apply");
    else if (outcome != LANDING_DONE)
        event_warning("%s", task_view_refusal(landing, outcome, error));
    else if (landing->checkpoint)
        event_notice("applied the task %s; `qodersbx undo --to %s` takes that back", name,
                     landing->checkpoint);
    else if (landing->changes.differences.count)
        event_notice(landing->applies ? "the project has the changes of %s already"
                                      : "the task %s can be applied",
                     name);
}

static int land(struct task_job *job, bool applies)
{
    struct audit_settings *audit = &job->invocation.settings.audit;
    AUTO_LANDING struct landing landing = {.changes = changes_of(job),
                                           .checks = job->checks,
                                           .applies = applies && !job->invocation.dry_run,
                                           .captures = job->json};
    launch_prepare_process();
    audit->session = session_new_id(job->arena);
    audit_configure(audit);
    enum landing_outcome outcome = landing_run(&landing, &job->error);
    if (outcome == LANDING_FAILED)
        return STATUS_FAILED;
    if (job->json)
        subcommand_print_json(task_view_landing(&landing, outcome, &job->error), JSON_INDENTED);
    else
        tell_of_landing(&landing, outcome, &job->error);
    return outcome == LANDING_DONE ? 0 : STATUS_NOT_APPLIED;
}

static int check(struct task_job *job)
{
    return land(job, false);
}

static int apply(struct task_job *job)
{
    return land(job, true);
}

static int drop(struct task_job *job)
{
    const char *lost = task_changes_unapplied(job->arena, &job->task, SIZE_MAX);
    bool dry_run = job->invocation.dry_run;
    if (!dry_run && !task_remove(&job->task, &job->error))
        return STATUS_FAILED;
    if (lost)
        event_warning("%s work that was not applied: %s", dry_run ? "would discard" : "discarded",
                      lost);
    if (!say_is_quiet())
        printf("%s the task %s\n", dry_run ? "Would drop" : "Dropped", job->task.name);
    return 0;
}

static bool read_operands(struct task_job *job, const char *verb)
{
    struct settings *settings = &job->invocation.settings;
    const struct strings *words = &job->invocation.words;
    bool is_drop = text_equal(verb, "drop");
    if (text_equal(verb, "list"))
        return !words->count || error_set(&job->error, "task list takes no name");
    if (!words->count || (is_drop && words->count > 1))
        return error_set(&job->error, "task %s takes the name of one task", verb);
    for (size_t i = 1; i < words->count; i++) {
        const char *path = changes_below_workspace(job->arena, settings, words->items[i]);
        if (!path)
            return error_set(&job->error, "'%s' is not a path in the workspace %s", words->items[i],
                             settings->workspace.identity);
        strings_add(job->arena, &job->paths, path);
    }
    /* A damaged one can be dropped. */
    return task_view_open(job->arena, settings, words->items[0], &job->task, &job->error) ||
           (is_drop && job->error.code != ENOENT && task_check_name(job->task.name, &job->error));
}

static int run(struct arena *arena, char **arguments)
{
    struct task_job job = {.arena = arena};
    const struct own_option json = {.name = "--json", .present = &job.json};
    const struct own_option checks = {.name = "--check", .values = &job.checks};
    const struct {
        const char *name;
        int (*run)(struct task_job *job);
        struct own_option own[5];
    } verbs[] = {{"list", list, {json}},
                 {"diff",
                  diff,
                  {json,
                   {.name = "--patch", .present = &job.patch},
                   {.name = "--stat", .present = &job.stat},
                   {.name = "--exit-code", .present = &job.exit_code}}},
                 {"check", check, {json, checks}},
                 {"apply", apply, {json, checks}},
                 {"drop", drop, {{0}}}};
    error_set(&job.error, "task takes list, diff, check, apply or drop; see qodersbx task --help");
    int status = STATUS_FAILED;
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        unsigned traits = verbs[i].run == drop ? OPTIONS_FOLDERS_ONLY | OPTIONS_MAY_BE_GONE : 0;
        if (!text_equal(verbs[i].name, *arguments) ||
            !options_read_as(arena, arguments + 1, verbs[i].own, OPTIONS_AMONG_WORDS | traits,
                             &job.invocation, &job.error))
            continue;
        job.invocation.settings.task.name = NULL;
        if (restore_finish_killed(job.invocation.settings.workspace.identity, &job.error) &&
            read_operands(&job, *arguments))
            status = verbs[i].run(&job);
    }
    return status == STATUS_FAILED ? say_error(&job.error) : status;
}

const struct subcommand cmd_task = {
    .name = "task",
    .usage = "list [--json] | drop NAME\n"
             "       | diff NAME [--patch | --stat | --json] [--exit-code] [PATH...]\n"
             "       | (check | apply) NAME [OPTION...] [--check COMMAND]... [PATH...]",
    .summary = "Review, check, apply or drop the private copies of --task",
    .details = "  list             The workspace's tasks\n"
               "  diff             What a task has changed\n"
               "  check            Merge it with the project, and run the checks on the result\n"
               "  apply            The same, and then change the project; undo takes that back\n"
               "  drop             Remove it, and name the work that was not applied\n"
               "  --check COMMAND  One more check, after those of qodersbx.checks\n"
               "check and apply exit with 1 for a conflict or a failed check.\n",
    .run = run,
};

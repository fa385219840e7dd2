#include "front/cli/launch.h"

#include "base/path.h"
#include "front/cli/cmd_plan.h"
#include "front/cli/ending.h"
#include "front/cli/say.h"
#include "run/admission.h"
#include "run/sandbox/command.h"
#include "run/sandbox/host.h"
#include "run/sandbox/nesting.h"
#include "run/sandbox/sandbox.h"
#include "run/warm/client.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

struct launch {
    struct arena *arena;
    const struct invocation *invocation;
    const struct settings *settings;
    enum launch_kind kind;
    struct loop *loop;
    const struct runtime *runtime; /* that the plan was made for */
    struct plan plan;
    struct gate_request request;
    struct gate_pass pass;
    bool is_admitted;
    enum root_kind admitted_root;
    struct sandbox sandbox;
    struct client client;
    struct command_end end;
};

enum attempt { ATTEMPT_STARTED, ATTEMPT_FAILED, ATTEMPT_TRY_ANOTHER };

/* A command that was meant for another folder could do harm in the workspace. */
static bool check_folder(const struct launch *launch, struct error *error)
{
    if (!launch->invocation->here)
        return true;
    const char *current = path_real(launch->arena, ".");
    if (!current)
        return error_errno(error, "the command was not run: cannot find the current folder");
    return text_equal(current, launch->plan.folder) ||
           error_set(error,
                     "the command was not run: the sandbox does not show %s; run it in the "
                     "workspace, %s, or start a new conversation in that folder",
                     current, launch->settings->workspace.identity);
}

static bool make_plan(struct launch *launch, const struct runtime *runtime, struct error *error)
{
    if (launch->runtime == runtime)
        return true;
    struct plan_target target = runtime_target(launch->arena, runtime, launch->settings);
    launch->request.plan = &launch->plan;
    bool is_made = plan_build_from(launch->arena, launch->settings, &target,
                                   launch->client.findings, &launch->plan, error) &&
                   check_folder(launch, error);
    launch->runtime = is_made ? runtime : NULL;
    return launch->runtime;
}

static bool admit_judged(struct launch *launch, struct error *error)
{
    launch->is_admitted = admission_decide(launch->arena, &launch->request, &launch->pass, error);
    launch->admitted_root = launch->plan.target.root;
    return launch->is_admitted;
}

/* Asked again only if a fallback changes the environment that the command expands in. */
static bool admit(struct launch *launch, struct error *error)
{
    if (launch->is_admitted && launch->admitted_root == launch->plan.target.root)
        return true;
    if (launch->is_admitted)
        admission_finish(launch->arena, &launch->request, &launch->pass, STATUS_FAILED);
    admission_judge(launch->arena, &launch->request, &launch->pass);
    return admit_judged(launch, error);
}

static enum attempt start_on(struct launch *launch, const struct runtime *runtime,
                             struct probe *probe, struct error *error)
{
    bool is_warm = launch->kind == LAUNCH_WARM;
    if (runtime->begin && !is_warm)
        runtime->begin(launch->arena, launch->settings, probe);
    if (!make_plan(launch, runtime, error) || !admit(launch, error))
        return ATTEMPT_FAILED;
    if (is_warm ? client_start(&launch->client, runtime, probe, &launch->plan, error)
                : sandbox_start(launch->arena, launch->loop, runtime, probe, &launch->plan,
                                &launch->sandbox, error))
        return ATTEMPT_STARTED;
    bool is_final =
        is_warm ? launch->client.failure_is_final : launch->sandbox.instance.failure_is_final;
    return is_final ? ATTEMPT_FAILED : ATTEMPT_TRY_ANOTHER;
}

static bool start_on_first_that_works(struct launch *launch, struct error *error)
{
    struct arena *arena = launch->arena;
    struct strings passed_over = {0};
    for (const struct runtime *const *each = runtime_candidates(arena, launch->settings); *each;
         each++) {
        struct probe *probe = arena_alloc(arena, sizeof *probe);
        enum attempt attempt = runtime_admit(arena, *each, launch->settings, probe, error)
                                   ? start_on(launch, *each, probe, error)
                                   : ATTEMPT_TRY_ANOTHER;
        if (attempt != ATTEMPT_TRY_ANOTHER || launch->settings->backend.value) {
            EACH (line, &passed_over)
                event_notice("passed over %s", *line);
            return attempt == ATTEMPT_STARTED;
        }
        if (probe->state != PROBE_ABSENT)
            strings_add(arena, &passed_over,
                        arena_format(arena, "%s: %s", (*each)->name, error->text));
    }
    runtime_none_works(launch->settings, error);
    EACH (line, &passed_over)
        error_set(error, "%s\n%s", error->text, *line);
    return false;
}

/* The backend of the keeper in our place, if it is one that these settings allow. */
static const struct runtime *warm_runtime(const struct launch *launch)
{
    const char *name = slot_backend(&launch->client.slot);
    const struct runtime *const *each = runtime_candidates(launch->arena, launch->settings);
    while (*each && !text_equal((*each)->name, name))
        each++;
    return *each;
}

static bool reach_warm_sandbox(struct launch *launch, struct error *error)
{
    if (!client_open(launch->arena, launch->loop, launch->settings, &launch->client, error))
        return false;
    const struct runtime *runtime = warm_runtime(launch);
    /* From the knock on, the keeper examines its sandbox while we plan and judge. */
    if (runtime && client_knock(&launch->client) && make_plan(launch, runtime, error)) {
        client_greet(&launch->client, &launch->plan);
        admission_judge(launch->arena, &launch->request, &launch->pass);
        if (client_join(&launch->client))
            return admit_judged(launch, error);
    }
    /* A keeper that does not fit may have scanned by other rules. */
    launch->client.findings = NULL;
    launch->runtime = NULL;
    if (!launch->request.checkpoint_reason)
        launch->request.checkpoint_reason = "warm sandbox";
    return start_on_first_that_works(launch, error);
}

static bool send_command(struct launch *launch, struct peer *peer, struct error *error)
{
    struct spawn spawn = command_describe(launch->arena, &launch->plan, peer);
    spawn.script = launch->invocation->script;
    spawn.words = launch->invocation->words;
    spawn.is_last = launch->kind == LAUNCH_FRESH;
    plan_tell_kept_lines(&launch->plan, "since the last command: ");
    return command_run(peer, &spawn, &launch->end, error);
}

static bool run_in_sandbox(struct launch *launch, struct error *error)
{
    bool started;
    bool ran = false;
    launch->loop = loop_new();
    if (launch->kind == LAUNCH_WARM) {
        started = reach_warm_sandbox(launch, error);
        ran = started && send_command(launch, &launch->client.peer, error);
        client_close(&launch->client);
    } else if ((started = start_on_first_that_works(launch, error))) {
        struct outcome *outcome = &launch->end.outcome;
        monitor_stand_in_for_review(&launch->sandbox.monitor);
        ran = send_command(launch, &launch->sandbox.peer, error);
        if (outcome->status)
            outcome->limits_hit |= sandbox_limits_hit(&launch->sandbox);
        launch->sandbox.instance.is_empty = ran;
        sandbox_stop(&launch->sandbox);
    }
    loop_free(launch->loop);
    /* A keeper that lives to see the command's end has done the review. */
    if (ran && launch->kind == LAUNCH_WARM)
        plan_tell_kept_lines(&launch->plan, "");
    else if (started)
        plan_review(launch->arena, &launch->plan);
    return ran;
}

static bool plan_without_starting(struct launch *launch, struct error *error)
{
    const struct runtime *runtime = runtime_guess(launch->arena, launch->settings, error);
    return runtime && make_plan(launch, runtime, error);
}

static bool run_on_host(struct launch *launch, struct error *error)
{
    const struct limits *limits = &launch->settings->limits;
    /* A preset's variables name places that only its sandbox has. */
    EACH (entry, &launch->settings->set_env)
        if (!entry->origin || !text_starts_with(entry->origin, "preset "))
            putenv(arena_copy(launch->arena, entry->value));
    if (!admit(launch, error))
        return false;
    if (runtime_limits_asked(limits))
        event_warning(
            "--memory, --cpus and --pids need a sandbox, and do not hold for this command");
    struct spawn spawn = {.script = launch->invocation->script,
                          .words = launch->invocation->words,
                          .timeout_ms = limits->timeout_ms};
    return host_run(launch->arena, &spawn, &launch->end.outcome, error);
}

void launch_prepare_process(void)
{
    command_prepare_process();
}

bool launch_starts_sandbox(struct arena *arena, const struct settings *settings)
{
    return settings->enabled && !nesting_reason(arena, settings);
}

/* Why no sandbox is to be started, or NULL. */
static const char *reason_for_none(struct arena *arena, const struct settings *settings)
{
    if (!settings->enabled)
        return arena_format(arena, "the sandbox is off (%s): the command runs on the host",
                            settings->enabled_origin);
    return nesting_reason(arena, settings);
}

static const char *command_line(const struct launch *launch)
{
    const struct invocation *invocation = launch->invocation;
    return invocation->script ? invocation->script
                              : strings_quote(launch->arena, &invocation->words);
}

static int describe(struct launch *launch, const char *reason)
{
    struct error error;
    const char *line = line_printable(launch->arena, command_line(launch));
    if (!reason && launch->invocation->escalate)
        reason = "--escalate: the command runs on the host, once that is confirmed";
    if (!reason && !plan_without_starting(launch, &error))
        return say_error(&error);
    printf("would run: %s\n", *line ? line : "a shell");
    if (reason)
        puts(reason);
    else
        cmd_plan_print(launch->arena, &launch->plan);
    return 0;
}

static bool run(struct launch *launch, const char *reason, struct error *error)
{
    if (reason) {
        event_warning("%s", reason);
        return run_on_host(launch, error);
    }
    if (launch->invocation->escalate)
        return plan_without_starting(launch, error) && run_on_host(launch, error);
    return run_in_sandbox(launch, error);
}

int launch_command(struct arena *arena, const struct invocation *invocation, enum launch_kind kind,
                   const char *checkpoint_reason)
{
    struct launch launch = {.arena = arena,
                            .invocation = invocation,
                            .settings = &invocation->settings,
                            .kind = kind,
                            .request = {.settings = &invocation->settings,
                                        .words = &invocation->words,
                                        .script = invocation->script,
                                        .yes = invocation->yes,
                                        .escalate = invocation->escalate,
                                        .checkpoint_reason = checkpoint_reason}};
    const char *reason = reason_for_none(arena, launch.settings);
    if (invocation->dry_run)
        return describe(&launch, reason);
    command_prepare_process();
    struct error error;
    bool ran = run(&launch, reason, &error);
    int status = ran ? ending_status(arena, &launch.settings->limits, &launch.end.outcome)
                     : say_error(&error);
    if (!ran && (launch.sandbox.peer.out_of_memory || launch.client.peer.out_of_memory))
        status = STATUS_SIGNALLED + SIGKILL;
    if (ran && !reason && !invocation->escalate && ending_is_plain_failure(&launch.end.outcome))
        plan_explain_failure(arena, &launch.plan, command_line(&launch));
    if (launch.is_admitted)
        admission_finish(arena, &launch.request, &launch.pass, status);
    if (ran)
        ending_repeat_interrupt(&launch.end);
    return status;
}

#include "run/run.h"

#include "base/clock.h"
#include "base/line.h"
#include "base/path.h"
#include "base/units.h"
#include "network/keys/key_source.h"
#include "policy/gate/describe.h"
#include "policy/managed/bounds.h"
#include "policy/plan/env_files.h"
#include "policy/settings/agent_setup.h"
#include "policy/settings/project.h"
#include "policy/settings/workspace.h"
#include "policy/settings/workspace_paths.h"
#include "run/admission.h"
#include "run/audit/audit.h"
#include "run/audit/usage.h"
#include "run/hook/agent_watch.h"
#include "run/remote/travel.h"
#include "run/sandbox/command.h"
#include "run/sandbox/host.h"
#include "run/sandbox/nesting.h"
#include "run/sandbox/passed_fds.h"
#include "run/sandbox/sandbox.h"
#include "run/task/task_entry.h"
#include "run/warm/client.h"
#include "run/warm/warm_list.h"
#include "runtimes/image/image.h"
#include "workspace/restore.h"
#include "workspace/session.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

struct run {
    struct arena *arena;
    struct run_request request;
    const struct settings *settings;
    struct plan plan;
    struct admission admission;
    struct loop *loop;
    struct sandbox sandbox;
    struct client client;
    struct spawn_passed passed;
    struct command_end end;
    struct withheld withheld;
    struct audit_settings audit; /* with this run's session */
    bool is_session;             /* it is one by itself */
    int listing;                 /* keeps an agent on the list of those that run */
    struct usage usage;
    struct agent_watch watch; /* zeroed, unless an agent has our hook */
    uint64_t started_ms;
    bool tells_of_earlier; /* the event that is being completed */
};

static const char since_last[] = "since the last command: ";

enum attempt { ATTEMPT_STARTED, ATTEMPT_FAILED, ATTEMPT_TRY_ANOTHER };

/* A command that was meant for another folder could do harm in the workspace. */
static bool check_folder(struct arena *arena, const struct plan *plan, struct error *error)
{
    const char *current = path_real(arena, ".");
    if (!current)
        return error_errno(error, "the command was not run: cannot find the current folder");
    return text_equal(current, plan->folder) ||
           error_set(error,
                     "the command was not run: the sandbox does not show %s; run it in the "
                     "workspace, %s, or start a new conversation in that folder",
                     current, plan->settings->workspace.identity);
}

static bool build_plan(struct arena *arena, const struct run_request *request,
                       struct plan_target target, const struct plan_findings *findings,
                       struct plan *plan, struct error *error)
{
    target.is_warm = request->is_warm;
    return plan_build_from(arena, request->settings, &target, findings, plan, error) &&
           runtime_admit_plan(arena, plan, error) &&
           (request->escalate || request->ignores_image || image_settle(arena, plan, error)) &&
           (!request->here || check_folder(arena, plan, error));
}

bool run_complete(struct arena *arena, struct run_request *request, struct error *error)
{
    const struct settings *shared = request->settings;
    bool is_confined = shared->enabled && !request->escalate;
    if (is_confined &&
        !rule_match_widen(arena, &request->settings, request->script, &request->words, error))
        return false;
    /* No other command may get what a rule gives to this one. */
    request->is_warm &= request->settings == shared;
    return env_files_apply(arena, &request->settings, error) &&
           bounds_admit(arena, request->settings, NULL, error) &&
           (!request->escalate || bounds_admit_escalation(arena, request->settings, error));
}

bool run_plan(struct arena *arena, const struct run_request *request, struct plan *plan,
              struct error *error)
{
    const struct runtime *runtime = runtime_guess(arena, request->settings, error);
    if (!runtime)
        return false;
    /* A task that is yet to be made is planned as the project. */
    struct run_request viewed = *request;
    struct settings *settings = arena_alloc(arena, sizeof *settings);
    *settings = *request->settings;
    if (!task_view_named(arena, settings, error) && error->code != ENOENT)
        return false;
    viewed.settings = settings;
    struct plan_target target =
        (request->escalate ? runtime_target : runtime_foresee)(arena, runtime, request->settings);
    return build_plan(arena, &viewed, target, NULL, plan, error);
}

static enum attempt try_once(struct run *run, const struct runtime *runtime, struct probe *probe,
                             struct error *error)
{
    bool is_warm = run->request.is_warm;
    /* A head start may copy this process, which has the keys until sandbox_start(). */
    bool starts_early = !is_warm && !run->settings->network.keys.count;
    if (runtime->begin && starts_early)
        runtime->begin(run->arena, run->settings, probe);
    struct plan_target target = runtime_target(run->arena, runtime, run->settings);
    if (!build_plan(run->arena, &run->request, target, NULL, &run->plan, error) ||
        !admission_pass(&run->admission, &run->plan, error)) {
        if (runtime->abandon && starts_early)
            runtime->abandon(probe);
        return ATTEMPT_FAILED;
    }
    if (is_warm ? client_start(&run->client, runtime, probe, &run->plan, error)
                : sandbox_start(run->arena, run->loop, runtime, probe, &run->plan, &run->sandbox,
                                error))
        return ATTEMPT_STARTED;
    bool is_final = is_warm ? run->client.failure_is_final : run->sandbox.instance.failure_is_final;
    return is_final ? ATTEMPT_FAILED : ATTEMPT_TRY_ANOTHER;
}

/* Only a start finds that the default image cannot be had, or that it is there after all. Either
 * calls for another plan. */
static enum attempt start_on(struct run *run, const struct runtime *runtime, struct probe *probe,
                             struct error *error)
{
    enum attempt attempt = try_once(run, runtime, probe, error);
    if (attempt == ATTEMPT_STARTED ||
        runtime_target(run->arena, runtime, run->settings).root == run->plan.target.root)
        return attempt;
    return try_once(run, runtime, probe, error);
}

static void tell_of_unused_recipe(const struct settings *settings, const struct runtime *runtime)
{
    if (settings->recipe && !runtime->open_store && !settings->backend.value &&
        !settings->needs_host_programs)
        event_notice("%s does not use %s/" PROJECT_RECIPE ", which needs Docker or Podman",
                     runtime->name, workspace_project_name());
}

static bool start_on_first_that_works(struct run *run, struct error *error)
{
    struct arena *arena = run->arena;
    struct setting_list passed_over = {0}; /* reasons, by backend */
    for (const struct runtime *const *each = runtime_candidates(arena, run->settings); *each;
         each++) {
        struct probe *probe = arena_alloc(arena, sizeof *probe);
        enum attempt attempt = runtime_admit(arena, *each, run->settings, probe, error)
                                   ? start_on(run, *each, probe, error)
                                   : ATTEMPT_TRY_ANOTHER;
        if (attempt != ATTEMPT_TRY_ANOTHER || run->settings->backend.value) {
            EACH (reason, &passed_over)
                runtime_tell_passed_over(reason->origin, reason->value);
            tell_of_unused_recipe(run->settings, *each);
            return attempt == ATTEMPT_STARTED;
        }
        if (probe->state != PROBE_ABSENT)
            PUSH(arena, &passed_over,
                 (struct setting){arena_copy(arena, error->text), (*each)->name});
    }
    runtime_none_works(run->settings, error);
    EACH (reason, &passed_over)
        error_set(error, "%s\n%s: %s", error->text, reason->origin, reason->value);
    return false;
}

/* The backend of the keeper in our place, if it is one that these settings allow. */
static const struct runtime *warm_runtime(const struct run *run)
{
    const char *name = slot_backend(&run->client.slot);
    const struct runtime *const *each = runtime_candidates(run->arena, run->settings);
    while (*each && !text_equal((*each)->name, name))
        each++;
    return *each;
}

/* A command that was given no session belongs to that of its warm sandbox. */
static void join_warm_session(struct run *run)
{
    run->is_session = false;
    run->audit.session = run->settings->audit.session ?: run->client.peer.name;
    audit_configure(&run->audit);
}

/* The first command of a session takes its checkpoint. */
static void resume_session(struct run *run)
{
    if (!session_resume(run->settings->workspace.files, run->audit.session) &&
        !run->request.checkpoint_reason)
        run->request.checkpoint_reason = "new session";
}

static struct json *facts_of(struct run *run)
{
    struct json *facts = admission_facts(&run->admission);
    json_put_text(run->arena, facts, "session", run->audit.session);
    if (run->settings->task.name)
        json_put_text(run->arena, facts, "task", run->settings->task.name);
    if (run->is_session)
        json_put_text(run->arena, facts, "scope", "session");
    return facts;
}

static void tell_of_start(struct run *run)
{
    struct json *facts = facts_of(run);
    if (run->admission.checkpoint.id || run->request.checkpoint_reason)
        session_begin(run->settings->workspace.files, run->audit.session,
                      run->admission.checkpoint.id);
    if (run->is_session && run->audit.agent)
        run->listing = warm_list_enter_agent(run->arena, run->audit.session, run->audit.agent,
                                             json_get_text(facts, "backend"),
                                             run->settings->workspace.identity);
    event_emit(&(struct event){.type = EVENT_START, .facts = facts});
}

static bool reach_warm_sandbox(struct run *run, struct error *error)
{
    struct client *client = &run->client;
    if (!client_open(run->arena, run->loop, run->settings, client, error))
        return false;
    const struct runtime *runtime = warm_runtime(run);
    /* Once connected, the keeper examines its sandbox while we plan and judge. Its findings serve
     * this plan only: a keeper that does not fit may have scanned by other rules. */
    while (runtime && client_connect(client) &&
           build_plan(run->arena, &run->request, runtime_target(run->arena, runtime, run->settings),
                      client->findings, &run->plan, error)) {
        client_greet(client, &run->plan);
        admission_judge(&run->admission, &run->plan);
        if (client_await(client)) {
            join_warm_session(run);
            resume_session(run);
            return admission_decide(&run->admission, error);
        }
        if (!client->must_plan_again)
            break;
    }
    if (!run->request.checkpoint_reason)
        run->request.checkpoint_reason = "warm sandbox";
    if (!start_on_first_that_works(run, error))
        return false;
    join_warm_session(run);
    return true;
}

struct strings run_all_words(struct arena *arena, const struct run_request *request)
{
    struct strings words = {0};
    EACH (word, &request->words) {
        strings_add(arena, &words, *word);
        if (words.count == 1)
            strings_add_all(arena, &words, &request->inserted);
    }
    return words;
}

static bool send_command(struct run *run, struct peer *peer, struct error *error)
{
    bool is_remote = run->plan.target.is_remote;
    if (is_remote && !travel_send(peer, &run->plan, error))
        return false;
    struct spawn spawn = command_describe(run->arena, &run->plan, peer);
    spawn.script = run->request.script;
    if (run->request.epilogue)
        spawn.script = arena_format(run->arena, "eval %s && %s",
                                    text_quote(run->arena, spawn.script), run->request.epilogue);
    spawn.words = run_all_words(run->arena, &run->request);
    spawn.passed = run->passed;
    spawn.is_last = !run->request.is_warm;
    plan_tell_kept_lines(&run->plan, since_last);
    tell_of_start(run);
    plan_make_step_files(run->arena, &run->plan);
    const char *line = run->request.script ?: strings_join(run->arena, &run->request.words, " ");
    if (run->request.is_warm)
        plan_refresh_home(run->arena, &run->plan, line);
    withheld_begin(&run->withheld, &run->plan, line, &run->admission.verdict);
    /* A warm sandbox has its keeper for that. */
    hidden_reads_watch(&run->sandbox.hidden_reads, run->loop);
    bool ran = command_run(peer, run->request.streams, &spawn, &run->withheld, &run->end, error);
    hidden_reads_catch_up(&run->sandbox.hidden_reads);
    withheld_end(&run->withheld, run->end.outcome.status != 0);
    plan_tell_of_step_files(run->arena, &run->plan);
    if (ran && is_remote && !travel_fetch(peer, &run->plan, true, error))
        return error_wrap(error, "the command ended with the status %u", run->end.outcome.status);
    return ran;
}

static bool run_warm(struct run *run, struct error *error)
{
    bool started = reach_warm_sandbox(run, error) &&
                   client_join_ports(&run->client, &run->settings->network, error);
    bool ran = started && send_command(run, &run->client.peer, error);
    client_close(&run->client);
    /* A keeper that lives to see the command's end has done the review. */
    if (ran)
        plan_tell_kept_lines(&run->plan, "");
    else if (started)
        plan_review(run->arena, &run->plan);
    return ran;
}

static bool run_fresh(struct run *run, struct error *error)
{
    if (!start_on_first_that_works(run, error))
        return false;
    monitor_stand_in_for_review(&run->sandbox.monitor);
    bool is_watched = run->settings->agent && run->settings->agent->hook_program;
    run->watch = (struct agent_watch){.request = &run->request,
                                      .plan = &run->plan,
                                      .sandbox = &run->sandbox,
                                      .session = run->audit.session,
                                      .usage = &run->usage,
                                      .withheld = &run->withheld};
    if (is_watched)
        agent_watch_start(run->arena, &run->watch);
    bool ran = send_command(run, &run->sandbox.peer, error);
    if (is_watched)
        agent_watch_stop(&run->watch);
    if (run->end.outcome.status)
        run->end.outcome.limits_hit |= sandbox_limits_hit(&run->sandbox);
    run->sandbox.instance.is_empty = ran;
    sandbox_stop(&run->sandbox);
    if (is_watched) {
        agent_watch_review(&run->watch);
        run->admission.saved = run->sandbox.instance.plan; /* it hides the later secrets too */
    } else {
        plan_review(run->arena, &run->plan);
    }
    return ran;
}

static bool run_in_sandbox(struct run *run, struct error *error)
{
    if (!passed_fds_list(run->settings, &run->passed, error))
        return false;
    run->loop = loop_new();
    bool ran = run->request.is_warm ? run_warm(run, error) : run_fresh(run, error);
    loop_free(run->loop);
    return ran;
}

/* `plan` is that of the sandbox which --escalate leaves, or NULL. */
static bool run_on_host(struct run *run, const struct plan *plan, struct error *error)
{
    const struct limits *limits = &run->settings->limits;
    /* A preset's variables name places that only its sandbox has. */
    environ = (char **)strings_from_vector(run->arena, environ).items;
    EACH (entry, &run->settings->set_env)
        if (!entry->origin || !text_starts_with(entry->origin, "preset "))
            putenv(arena_copy(run->arena, entry->value));
    if (!admission_pass(&run->admission, plan, error))
        return false;
    if (runtime_limits_asked(limits))
        event_warning(
            "--memory, --cpus and --pids need a sandbox, and do not hold for this command");
    struct spawn spawn = {.script = run->request.script,
                          .words = run->request.words,
                          .timeout_ms = limits->timeout_ms};
    tell_of_start(run);
    return host_run(run->arena, run->request.streams, &spawn, &run->end.outcome, error);
}

const char *run_why_no_sandbox(struct arena *arena, const struct settings *settings)
{
    if (!settings->enabled)
        return arena_format(arena, "the sandbox is off (%s): the command runs on the host",
                            settings->enabled_origin);
    return nesting_reason(arena, settings);
}

/* `reason` is why there would be no sandbox. */
static bool enter_task(struct run *run, const char *reason, struct error *error)
{
    const struct settings *settings = run->settings;
    if (!settings->task.name || workspace_is_copy(&settings->workspace))
        return true;
    if (reason || run->request.escalate)
        return error_set(error,
                         "only a sandbox can show the task %s in the project's place, and %s",
                         settings->task.name, reason ?: "--escalate leaves it");
    struct task task = task_at(run->arena, settings->workspace.identity, settings->task.name);
    return task_check_name(task.name, error) &&
           task_entry_enter(run->arena, &run->settings, &task, error);
}

static bool run_where_due(struct run *run, struct error *error)
{
    if (!run_complete(run->arena, &run->request, error))
        return false;
    run->settings = run->request.settings;
    const char *reason = run_why_no_sandbox(run->arena, run->settings);
    if (!reason && !run->request.escalate)
        key_source_expose(run->arena, &run->settings);
    if (run->settings != run->request.settings &&
        !bounds_admit(run->arena, run->settings, NULL, error))
        return false;
    if (!restore_finish_killed(run->settings->workspace.identity, error) ||
        !enter_task(run, reason, error))
        return false;
    run->request.settings = run->settings;
    if (!run->is_session && !reason)
        resume_session(run);
    if (reason) {
        event_warning("%s", reason);
        return run_on_host(run, NULL, error);
    }
    if (run->request.escalate)
        return run_plan(run->arena, &run->request, &run->plan, error) &&
               run_on_host(run, &run->plan, error);
    return run_in_sandbox(run, error);
}

static struct run_result result_of_command(const struct run *run)
{
    const struct limits *limits = &run->settings->limits;
    const struct outcome *outcome = &run->end.outcome;
    if (outcome->limits_hit & ENFORCES_MEMORY)
        event_warning("the command ran out of memory: --memory is %s",
                      units_size(run->arena, limits->memory_bytes));
    if (outcome->limits_hit & ENFORCES_PIDS)
        event_warning("the command could start no more processes: --pids is %u", limits->pids);
    if (outcome->timed_out)
        event_warning("the command was ended: --timeout is %s",
                      units_time(run->arena, limits->timeout_ms));
    return (struct run_result){.status = outcome->timed_out ? STATUS_TIMEOUT : (int)outcome->status,
                               .signal =
                                   outcome->signalled ? (int)outcome->status - STATUS_SIGNALLED : 0,
                               .by_keyboard = run->end.by_keyboard,
                               .timed_out = outcome->timed_out,
                               .limits_hit = outcome->limits_hit};
}

static struct run_result result_of_failure(const struct run *run, const struct error *error)
{
    bool out_of_memory = run->sandbox.peer.out_of_memory || run->client.peer.out_of_memory;
    event_warning("%s", error->text);
    return (struct run_result){.status = out_of_memory ? STATUS_SIGNALLED + SIGKILL : STATUS_FAILED,
                               .limits_hit = out_of_memory ? ENFORCES_MEMORY : 0,
                               .has_failed = true,
                               .error = *error};
}

static void tell_of_end(struct run *run, const struct run_result *result)
{
    struct arena *arena = run->arena;
    struct json *facts = facts_of(run);
    json_put_integer(arena, facts, "status", result->status);
    if (result->signal)
        json_put_integer(arena, facts, "signal", result->signal);
    json_put_integer(arena, facts, "durationMs", (int64_t)(clock_ms() - run->started_ms));
    usage_move(&run->usage, arena, facts);
    json_put_bool(arena, facts, "timedOut", result->timed_out);
    struct json *limits = json_put_array(arena, facts, "limitsHit");
    if (result->limits_hit & ENFORCES_MEMORY)
        json_put_text(arena, limits, NULL, "memory");
    if (result->limits_hit & ENFORCES_PIDS)
        json_put_text(arena, limits, NULL, "pids");
    if (result->has_failed)
        json_put_text(arena, facts, "error",
                      describe_redact(arena, run->settings, result->error.text));
    event_emit(&(struct event){.type = EVENT_END, .facts = facts});
}

/* A line ends with its remedy, and none proposes what the managed policy would refuse. `note`
 * is what has been added to it since. */
static void check_remedy(struct arena *arena, const struct run *run, struct event *event,
                         const char *note)
{
    const char *breach = bounds_forbid(arena, run->settings, event->remedy);
    if (!breach)
        return;
    const char *remedy = strstr(event->text, event->remedy) ?: note;
    const char *end = memrchr(event->text, ';', (size_t)(remedy - event->text)) ?: remedy;
    event->text = arena_format(arena, "%.*s; %s%s", (int)(end - event->text), event->text,
                               line_printable(arena, breach), note);
    event->remedy = NULL;
}

/* The model hears of a thing after each command that meets it, and a person only once. */
static void tell_model(struct run *run, struct event event)
{
    AUTO_ARENA struct arena arena = {0};
    if (!run->watch.scanner || tally_is_full(&run->watch.tally))
        return;
    check_remedy(&arena, run, &event, "");
    event.text = describe_redact(&arena, run->settings, event.text);
    agent_watch_note(&run->watch, &event);
}

static void pass_event_on(void *context, const struct event *emitted)
{
    struct run *run = context;
    const struct run_request *request = &run->request;
    struct event event = *emitted;
    if (event.type == EVENT_WITHHELD && !event.text) {
        run->tells_of_earlier = event.is_earlier;
        if (!tally_is_full(run->watch.scanner ? &run->watch.tally : &run->withheld.tally))
            withheld_complete(&run->withheld, &event);
        run->tells_of_earlier = false;
        return;
    }
    if (event.type == EVENT_WITHHELD) {
        tell_model(run, event);
        if (!tally_admit(run->arena, &run->withheld.tally, &event))
            return;
        check_remedy(run->arena, run, &event, event.text + strlen(emitted->text));
        event.text = describe_redact(run->arena, run->settings, event.text);
        event.target = describe_redact(run->arena, run->settings, event.target);
        if (event.is_earlier || run->tells_of_earlier)
            event.text = arena_format(run->arena, "%s%s", since_last, event.text);
    }
    event.call = event.call ?: request->id;
    usage_note(&run->usage, &event);
    audit_event(&event);
    if (request->events.listener)
        request->events.listener(request->events.context, &event);
}

const char *run_new_id(struct arena *arena)
{
    static uint64_t last;
    uint64_t now = clock_ms();
    last = LARGER(now, last + 1);
    return arena_format(arena, "%d-%" PRIu64, getpid(), last);
}

struct run_result run_command(struct arena *arena, const struct run_request *request)
{
    struct run run = {.arena = arena,
                      .request = *request,
                      .settings = request->settings,
                      .admission = {.arena = arena, .request = &run.request},
                      .audit = request->settings->audit,
                      .is_session = !request->settings->audit.session,
                      .listing = -1,
                      .started_ms = clock_ms()};
    run.audit.session = run.audit.session ?: session_new_id(arena);
    audit_configure(&run.audit);
    struct event_sink outer = event_listen(pass_event_on, &run);
    char **environment = environ; /* a run on the host works on a copy */
    struct error error = {0};
    struct run_result result =
        run_where_due(&run, &error) ? result_of_command(&run) : result_of_failure(&run, &error);
    if (result.has_failed && error.code == BOUNDS_REFUSAL)
        admission_refuse(&run.admission, &error);
    admission_finish(&run.admission, run.is_session);
    tell_of_end(&run, &result);
    agent_watch_free(&run.watch);
    fd_close(&run.listing);
    result.session = run.audit.session;
    result.missed_hook = run.watch.server.peer && run.settings->agent->shell_tools.count &&
                         !run.watch.was_called &&
                         json_first(json_get(run.admission.facts, "changed"));
    audit_configure(&request->settings->audit);
    environ = environment;
    event_listen(outer.listener, outer.context);
    return result;
}

#include "front/cli/launch.h"

#include "front/cli/cmd_plan.h"
#include "front/cli/event_file.h"
#include "front/cli/question.h"
#include "front/cli/say.h"
#include "front/cli/session_view.h"
#include "run/run.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>

static struct arena early_arena;
static VECTOR(struct event) early_notices;
static struct event_file file;
static const char *call_id;

void launch_prepare_process(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGCHLD, SIG_DFL);
    for (int fd = 0; fd < 3; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            (void)!open("/dev/null", O_RDWR);
}

static void say_and_keep(void *context, const struct event *event)
{
    say_event(context, event);
    if (event->type == EVENT_NOTICE || event->type == EVENT_WARNING)
        PUSH(&early_arena, &early_notices,
             (struct event){.type = event->type, .text = arena_copy(&early_arena, event->text)});
}

void launch_keep_notices(void)
{
    event_listen(say_and_keep, NULL);
}

static void write_to_file(struct event event)
{
    event.call = call_id;
    event_file_write(&file, &event);
}

static void say_and_write(void *context, const struct event *event)
{
    write_to_file(*event);
    say_event(context, event);
}

static bool begin_call(struct arena *arena, const struct settings *settings, struct error *error)
{
    launch_prepare_process();
    event_listen(say_event, NULL);
    call_id = run_new_id(arena);
    if (!event_file_open(&file, settings, error))
        return false;
    EACH (notice, &early_notices)
        write_to_file(*notice);
    return true;
}

bool launch_share_events(struct arena *arena, struct settings *settings, struct error *error)
{
    if (!begin_call(arena, settings, error))
        return false;
    event_listen(say_and_write, NULL);
    return event_file_share(arena, &file, settings, error);
}

static int print_dry_run(struct arena *arena, struct run_request *request)
{
    struct error error;
    if (!run_complete(arena, request, &error))
        return say_error(&error);
    struct strings words = run_all_words(arena, request);
    const char *line = line_printable(arena, request->script ?: strings_quote(arena, &words));
    const char *reason = run_why_no_sandbox(arena, request->settings);
    if (!reason && request->escalate)
        reason = "--escalate: the command runs on the host, once that is confirmed";
    struct plan plan;
    if (!reason && !run_plan(arena, request, &plan, &error))
        return say_error(&error);
    printf("would run: %s\n", *line ? line : "a shell");
    if (reason)
        puts(reason);
    else
        cmd_plan_print(arena, &plan);
    return 0;
}

/* SIGINT ended the command, so it ends us too, and a shell's loop stops. */
static void repeat_interrupt(bool by_keyboard)
{
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    signal(SIGINT, SIG_DFL);
    sigprocmask(SIG_UNBLOCK, &interrupt, NULL);
    /* In raw mode the terminal told nobody, and a script that waits for us must hear it too. */
    kill(by_keyboard ? 0 : getpid(), SIGINT);
}

int launch_command(struct arena *arena, const struct invocation *invocation, enum launch_kind kind,
                   const char *checkpoint_reason)
{
    struct run_request request = {.settings = &invocation->settings,
                                  .words = invocation->words,
                                  .inserted = invocation->inserted,
                                  .script = invocation->script,
                                  .epilogue = invocation->epilogue,
                                  .is_warm = kind == LAUNCH_WARM,
                                  .yes = invocation->yes,
                                  .escalate = invocation->escalate,
                                  .here = invocation->here,
                                  .checkpoint_reason = checkpoint_reason,
                                  .streams = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO},
                                  .ask = question_ask,
                                  .events.listener = say_and_write};
    if (invocation->dry_run)
        return print_dry_run(arena, &request);
    struct error error;
    if (!begin_call(arena, request.settings, &error))
        return say_error(&error);
    request.id = call_id;
    time_t started = time(NULL);
    struct run_result result = run_command(arena, &request);
    if (request.settings->audit.agent && !request.settings->audit.session)
        session_view_tell(result.session, request.settings->task.name, started);
    if (result.missed_hook)
        event_warning("%s never called its hook, so its commands were confined, but not judged or "
                      "logged; see qodersbx-agents(7)",
                      request.settings->audit.agent);
    fd_close(&file.fd);
    if (result.signal == SIGINT)
        repeat_interrupt(result.by_keyboard);
    return result.status;
}

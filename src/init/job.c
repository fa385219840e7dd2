#include "init/job.h"

#include "init/leader.h"
#include "init/prepare.h"
#include "init/sessions.h"
#include "util/process.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

enum { GRACE_MS = 2000 };

static bool is_session_of(pid_t session, const void *job)
{
    return session == ((const struct job *)job)->session;
}

void job_kill(const struct job *job)
{
    if (!job->ended)
        kill(job->session, SIGKILL); /* it may not have made its session yet */
    sessions_kill(is_session_of, job);
}

void job_signal(struct job *job, int number, bool whole_group)
{
    if (job->ended)
        return;
    job->told_to_end |=
        number == SIGTERM || number == SIGHUP || number == SIGINT || number == SIGQUIT;
    /* A command without a terminal leads its session, where SIGTSTP does nothing. */
    if (number == SIGTSTP && !job->has_console) {
        number = SIGSTOP;
        job->told_to_stop = true;
    }
    if (job->has_console && job->command == job->session) {
        job->early_signals |= 1U << (number & 31);
        return;
    }
    bool from_keyboard = job->has_console && number != SIGCONT;
    pid_t group = from_keyboard ? console_foreground(&job->console) : job->command;
    if (!whole_group || kill(-group, number) < 0)
        kill(job->command, number);
}

static void report_when_flushed(void *context)
{
    struct job *job = context;
    if (!job->ended || job->reported || (job->has_console && console_is_flushing(&job->console)))
        return;
    for (size_t i = 0; i < COUNT_OF(job->tunnels); i++)
        job->outcome.totals[i] = channel_tunnel_total(job->channel, job->tunnels[i]);
    job->outcome.leaves_processes = sessions_remain();
    AUTO_BUFFER struct buffer payload = {0};
    spawn_write_outcome(&job->outcome, &payload);
    channel_send(job->channel, MESSAGE_EXIT, job->id, &payload);
    job->reported = true;
}

static void close_reports(struct job *job)
{
    loop_watch(job->loop, &job->reports, 0);
    fd_close(&job->reports.fd);
}

/* The kernel keeps no count of the forks that an rlimit refused, so a full sandbox is the sign. */
static bool is_crowded(const struct job *job)
{
    return job->setup->process_limit && sessions_count_tasks() + 1 >= job->setup->process_limit;
}

static void end(struct job *job, int wait_status)
{
    job->ended = true;
    job->outcome.status = (uint32_t)process_shell_status(wait_status);
    job->outcome.signalled = WIFSIGNALED(wait_status);
    loop_stop_timer(job->loop, &job->deadline);
    close_reports(job);
    if (wait_status && is_crowded(job))
        job->outcome.limits_hit = ENFORCES_PIDS;
    /* First, so that nothing changes the workspace once the host hears of the end. */
    if (job->is_last)
        sessions_kill_everything();
    else if (job->outcome.timed_out || job->told_to_end)
        job_kill(job);
    if (job->has_console)
        console_flush(&job->console);
    report_when_flushed(job);
}

static void on_command_named(struct job *job, pid_t command)
{
    job->command = job->console.group = command;
    for (int number = 1; number < 32; number++)
        if (job->early_signals >> number & 1)
            job_signal(job, number, false);
}

static void on_reports(void *context, UNUSED unsigned events)
{
    struct job *job = context;
    struct leader_report report;
    while (job->reports.fd >= 0) {
        ssize_t got = read(job->reports.fd, &report, sizeof report);
        if (got < 0 && errno == EAGAIN)
            return;
        if (got != sizeof report)
            close_reports(job);
        else if (!report.has_status)
            on_command_named(job, report.command);
        else if (WIFSTOPPED(report.wait_status))
            channel_send(job->channel, MESSAGE_STOPPED, job->id, NULL);
        else
            end(job, report.wait_status);
    }
}

void job_take_status(struct job *job, int wait_status)
{
    if (WIFSTOPPED(wait_status)) {
        if (job->has_console)
            kill(job->session, SIGCONT); /* a stopped leader would report nothing */
        else if (job->told_to_stop)
            channel_send(job->channel, MESSAGE_STOPPED, job->id, NULL);
        job->told_to_stop = false;
        return;
    }
    on_reports(job, LOOP_READ);
    if (job->ended)
        return;
    if (job->has_console)
        job_kill(job); /* the leader was killed, and nobody else can wait for the command */
    end(job, wait_status);
}

static void on_deadline(void *context)
{
    struct job *job = context;
    if (job->outcome.timed_out) {
        job_kill(job);
        return;
    }
    job->outcome.timed_out = true;
    sessions_signal(SIGTERM, is_session_of, job);
    loop_start_timer(job->loop, &job->deadline, GRACE_MS);
}

static void on_wants_keys(void *context)
{
    const struct job *job = context;
    channel_send(job->channel, MESSAGE_WANTS_KEYS, job->id, NULL);
}

/* Sets the leader's two descriptors in `fds`. */
static bool open_console(struct job *job, const struct spawn *spawn, const struct message *message,
                         int *fds)
{
    int reports[2];
    if (pipe2(reports, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    job->reports.fd = reports[0];
    fds[LEADER_REPORTS] = reports[1];
    loop_watch(job->loop, &job->reports, LOOP_READ);
    job->has_console = true;
    job->console = (struct console){
        .context = job, .changed = report_when_flushed, .wants_keys = on_wants_keys};
    fds[LEADER_TERMINAL] =
        console_open(&job->console, job->loop, spawn, dup(message->descriptors[SPAWN_KEYS].fd),
                     dup(message->descriptors[SPAWN_SCREEN].fd));
    return fds[LEADER_TERMINAL] >= 0;
}

static _Noreturn void run_child(struct arena *scratch, const struct setup *setup,
                                const struct spawn *spawn, const int *fds)
{
    size_t count = spawn->has_terminal ? LEADER_REPORTS + 1 : 3;
    if (setsid() < 0 || !process_keep_descriptors(fds, count))
        _exit(STATUS_FAILED);
    /* Opening /dev/stdout or the terminal's name needs the command's user to own them. */
    bool are_owned = prepare_found_gvisor() && !spawn->has_terminal;
    for (int fd = 0; setup->switches_ids && !are_owned && fd < 3; fd++)
        (void)!fchown(fd, setup->uid, setup->gid);
    if (spawn->has_terminal)
        leader_run(scratch, setup, spawn);
    become_command(scratch, setup, spawn);
}

/* Sharing our memory until the exec spares copying it. That is safe only while no other process
 * could stop the child, or trace it. */
static bool may_share_memory(const struct job *job)
{
    return job->is_alone && !job->has_console;
}

static pid_t start_child(const struct job *job, struct arena *scratch, const struct spawn *spawn,
                         const int *fds)
{
    char **own_environment = environ;
    /* NOLINTBEGIN(*.vfork,*.Vfork,bugprone-unsafe-functions) */
    pid_t child = may_share_memory(job) ? vfork() : fork();
    if (child == 0)
        run_child(scratch, job->setup, spawn, fds);
    /* NOLINTEND(*.vfork,*.Vfork,bugprone-unsafe-functions) */
    environ = own_environment;
    if (child > 0 && may_share_memory(job) && job->setup->switches_ids)
        prepare_refuse_tracing_again();
    return child;
}

bool job_start(struct job *job, struct arena *scratch, const struct spawn *spawn,
               struct message *message)
{
    int fds[] = {-1, -1, -1, -1, -1};
    job->is_last = spawn->is_last;
    job->reports = (struct watch){.fd = -1, .ready = on_reports, .context = job};
    job->deadline = (struct timer){.expired = on_deadline, .context = job};
    for (size_t i = 0; i < message->descriptor_count; i++) {
        if (message->descriptors[i].fd < 0) {
            errno = EMFILE;
            return false;
        }
        if (message->descriptors[i].use == USE_WRITE)
            job->tunnels[i] = message->descriptors[i].tunnel;
    }
    if (job->setup->process_limit > 2 && is_crowded(job)) {
        errno = EAGAIN;
        return false;
    }
    bool opened = !spawn->has_terminal || open_console(job, spawn, message, fds);
    for (size_t i = 0; i < COUNT_OF(spawn->routes); i++)
        fds[i] = spawn->routes[i] == SPAWN_ROUTE_TERMINAL
                     ? fds[LEADER_TERMINAL]
                     : message->descriptors[spawn->routes[i]].fd;
    job->session = opened ? start_child(job, scratch, spawn, fds) : -1;
    job->command = job->console.leader = job->console.group = job->session;
    fd_close(&fds[LEADER_TERMINAL]);
    fd_close(&fds[LEADER_REPORTS]);
    if (job->session > 0 && spawn->timeout_ms)
        loop_start_timer(job->loop, &job->deadline, spawn->timeout_ms);
    return job->session > 0;
}

bool job_is_over(const struct job *job)
{
    return job->reported && !job->console.screen.running;
}

void job_release(struct job *job)
{
    loop_stop_timer(job->loop, &job->deadline);
    close_reports(job);
    if (job->has_console)
        console_close(&job->console);
}

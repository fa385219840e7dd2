#include "guest/init/job.h"

#include "base/file.h"
#include "base/process.h"
#include "guest/init/attempts.h"
#include "guest/init/leftovers.h"
#include "guest/init/prepare.h"
#include "guest/init/sessions.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

enum { GRACE_MS = 2000 };

/* For sessions_is(): what ends with the command. */
static pid_t scope_of(const struct job *job)
{
    return job->is_last ? 0 : job->session;
}

void job_kill(const struct job *job)
{
    if (job->cleaner)
        kill(job->cleaner, SIGKILL);
    if (job->ended)
        return;
    kill(job->session, SIGKILL); /* it may not have made its session yet */
    sessions_kill(sessions_is, &job->session);
}

void job_signal(struct job *job, int number, bool whole_group)
{
    bool ends = number == SIGTERM || number == SIGHUP || number == SIGINT || number == SIGQUIT;
    if (ends && job->cleaner && !job->is_hurried) {
        job->is_hurried = true;
        loop_start_timer(job->loop, &job->deadline, GRACE_MS);
    }
    if (job->ended)
        return;
    job->told_to_end |= ends;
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
    if (!job->ended || job->cleaner || job->reported ||
        (job->has_console && console_is_flushing(&job->console)))
        return;
    for (size_t i = 0; i < COUNT_OF(job->tunnels); i++)
        job->outcome.totals[i] = channel_tunnel_total(job->channel, job->tunnels[i]);
    attempts_catch_up();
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
    size_t gone = job->cleaner > 0 ? 2 : 1; /* the process that gave up, and a cleaner beside it */
    return job->setup->process_limit && sessions_count_tasks() + gone >= job->setup->process_limit;
}

static struct intake intake_of(const struct job *job, int input, uint32_t tunnel)
{
    int unread = 0;
    if (!tunnel)
        return (struct intake){.arrived = INTAKE_ALL};
    ioctl(input, FIONREAD, &unread);
    return (struct intake){channel_tunnel_total(job->channel, tunnel), (uint64_t)unread};
}

struct intakes job_intakes(const struct job *job)
{
    int input = job->streams[STDIN_FILENO];
    struct intakes intakes;
    intakes.of[0] = job->input_is_file
                        ? (struct intake){.arrived = (uint64_t)lseek(input, 0, SEEK_CUR)}
                        : intake_of(job, input, job->input_tunnel);
    for (size_t i = 0; i < COUNT_OF(job->inputs); i++)
        intakes.of[1 + i] = intake_of(job, job->inputs[i].fd, job->inputs[i].tunnel);
    return intakes;
}

static void close_streams(struct job *job)
{
    for (size_t i = 0; i < COUNT_OF(job->streams); i++)
        fd_close(&job->streams[i]);
    for (size_t i = 0; i < COUNT_OF(job->inputs); i++)
        if (job->inputs[i].tunnel)
            fd_close(&job->inputs[i].fd);
}

static enum leftovers_fate fate_of_leftovers(const struct job *job)
{
    if (job->outcome.timed_out)
        return LEFTOVERS_ENDING;
    return job->is_last || job->told_to_end ? LEFTOVERS_END : LEFTOVERS_STAY;
}

static void finish(struct job *job)
{
    if (job->cleaner > 0 && fate_of_leftovers(job) == LEFTOVERS_STAY && is_crowded(job))
        job->outcome.limits_hit = ENFORCES_PIDS;
    job->cleaner = 0;
    loop_stop_timer(job->loop, &job->deadline);
    /* First, so that nothing changes the workspace once the host hears of the end. */
    if (job->is_last)
        sessions_kill_everything();
    else if (fate_of_leftovers(job) != LEFTOVERS_STAY)
        sessions_kill(sessions_is, &job->session);
    job->outcome.intakes = job_intakes(job);
    close_streams(job);
    if (job->has_console)
        console_flush(&job->console);
    report_when_flushed(job);
}

/* Returns 0 or less where there is nothing to see to, or no room for another process. */
static pid_t start_cleaner(const struct job *job)
{
    AUTO_ARENA struct arena scratch = {0};
    struct leftovers leftovers = {scope_of(job), fate_of_leftovers(job), !job->told_to_end};
    if (!sessions_remain() || !sessions_list(&scratch, sessions_is, &leftovers.session).count)
        return 0;
    pid_t cleaner = fork();
    if (cleaner != 0)
        return cleaner;
    if (!process_keep_descriptors(job->streams, COUNT_OF(job->streams)))
        _exit(STATUS_FAILED);
    leftovers_clean_up(job->setup, &leftovers);
}

static void end(struct job *job, int wait_status)
{
    job->ended = true;
    job->outcome.status = (uint32_t)process_shell_status(wait_status);
    job->outcome.signalled = WIFSIGNALED(wait_status);
    close_reports(job);
    if (wait_status && is_crowded(job))
        job->outcome.limits_hit = ENFORCES_PIDS;
    job->cleaner = start_cleaner(job);
    if (job->cleaner <= 0)
        finish(job);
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
            job->last_report = report;
    }
}

void job_take_status(struct job *job, int wait_status)
{
    if (job->cleaner) {
        if (WIFSTOPPED(wait_status))
            kill(job->cleaner, SIGKILL);
        else
            finish(job);
        return;
    }
    if (WIFSTOPPED(wait_status)) {
        if (job->has_console)
            kill(job->session, SIGCONT); /* a stopped leader would report nothing */
        else if (job->told_to_stop)
            channel_send(job->channel, MESSAGE_STOPPED, job->id, NULL);
        job->told_to_stop = false;
        return;
    }
    on_reports(job, LOOP_READ);
    if (job->last_report.has_status)
        wait_status = job->last_report.wait_status;
    else if (job->has_console)
        job_kill(job); /* the leader was killed, and nobody else can wait for the command */
    end(job, wait_status);
}

static void on_deadline(void *context)
{
    struct job *job = context;
    if (job->outcome.timed_out || job->ended) {
        job_kill(job);
        return;
    }
    job->outcome.timed_out = true;
    sessions_signal(SIGTERM, sessions_is, &(pid_t){scope_of(job)});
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

static int make_input_file(const struct spawn *spawn)
{
    AUTO_CLOSE int file = memfd_create("input", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    bool made = file >= 0 && file_write_all(file, spawn->input, spawn->input_length) &&
                fcntl(file, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) == 0 &&
                lseek(file, 0, SEEK_SET) == 0;
    return made ? fd_take(&file) : -1;
}

/* Sets the three standard descriptors in `fds`. */
static bool open_streams(struct job *job, const struct spawn *spawn, const struct message *message,
                         int *fds)
{
    job->input_is_file = spawn->routes[STDIN_FILENO] == SPAWN_ROUTE_FILE;
    if (spawn->routes[STDIN_FILENO] < message->descriptor_count)
        job->input_tunnel = message->descriptors[spawn->routes[STDIN_FILENO]].tunnel;
    for (size_t i = 0; i < COUNT_OF(spawn->routes); i++) {
        uint32_t route = spawn->routes[i];
        fds[i] = job->streams[i] = route == SPAWN_ROUTE_FILE ? make_input_file(spawn)
                                   : route == SPAWN_ROUTE_TERMINAL
                                       ? dup(fds[LEADER_TERMINAL])
                                       : dup(message->descriptors[route].fd);
        if (fds[i] < 0)
            return false;
    }
    return true;
}

/* Sets the passed descriptors in `fds`. They stay the message's. */
static bool note_passed(struct job *job, const struct spawn *spawn, const struct message *message,
                        int *fds)
{
    size_t first = message->descriptor_count - spawn->passed.count;
    for (size_t i = 0; i < spawn->passed.count; i++) {
        struct descriptor passed = message->descriptors[first + i];
        fds[CHILD_EXEC_PASSED + i] = passed.fd;
        if (passed.use != USE_READ || !passed.tunnel)
            continue;
        if ((passed.fd = dup(passed.fd)) < 0)
            return false;
        job->inputs[i] = passed;
    }
    return true;
}

static _Noreturn void run_child(struct arena *scratch, const struct setup *setup,
                                const struct spawn *spawn, const int *fds)
{
    size_t count =
        spawn->has_terminal || spawn->passed.count ? CHILD_EXEC_PASSED + spawn->passed.count : 3;
    if (setsid() < 0 || !process_keep_descriptors(fds, count))
        _exit(STATUS_FAILED);
    /* Opening /dev/stdout or the terminal's name needs the command's user to own them. */
    bool are_owned = prepare_found_gvisor() && !spawn->has_terminal;
    for (int fd = 0; setup->switches_ids && !are_owned && fd < (int)count; fd++)
        if (fd < LEADER_TERMINAL || fd > LEADER_REPORTS)
            (void)!fchown(fd, setup->uid, setup->gid);
    if (spawn->has_terminal)
        leader_run(scratch, setup, spawn);
    child_exec_command(scratch, setup, spawn);
}

/* Lending our memory until the exec, and not copying it, saves a sixteenth of a native run and a
 * tenth of a warm call on gVisor. It is safe while no other process could stop or trace the child.
 * The child keeps no memory but `scratch`, which we free, and changes no variable but `environ`. */
static pid_t start_child(const struct job *job, struct arena *scratch, const struct spawn *spawn,
                         const int *fds)
{
    bool lends_memory = !job->has_console && !sessions_remain();
    char **own_environment = environ;
    /* NOLINTBEGIN(*.vfork,*.Vfork,bugprone-unsafe-functions) */
    pid_t child = lends_memory ? vfork() : fork();
    if (child == 0)
        run_child(scratch, job->setup, spawn, fds);
    /* NOLINTEND(*.vfork,*.Vfork,bugprone-unsafe-functions) */
    environ = own_environment;
    return child;
}

bool job_start(struct job *job, struct arena *scratch, const struct spawn *spawn,
               struct message *message)
{
    int fds[CHILD_EXEC_PASSED + SPAWN_MAX_PASSED] = {-1, -1, -1, -1, -1};
    job->streams[0] = job->streams[1] = job->streams[2] = -1;
    job->is_last = spawn->is_last;
    job->reports = (struct watch){.fd = -1, .ready = on_reports, .context = job};
    job->deadline = (struct timer){.expired = on_deadline, .context = job};
    for (size_t i = 0; i < message->descriptor_count; i++) {
        if (message->descriptors[i].fd < 0) {
            errno = EMFILE;
            return false;
        }
        if (message->descriptors[i].use & USE_WRITE)
            job->tunnels[i] = message->descriptors[i].tunnel;
    }
    if (job->setup->process_limit > 2 && is_crowded(job)) {
        errno = EAGAIN;
        return false;
    }
    bool opened = (!spawn->has_terminal || open_console(job, spawn, message, fds)) &&
                  open_streams(job, spawn, message, fds) && note_passed(job, spawn, message, fds);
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
    close_streams(job);
    if (job->has_console)
        console_close(&job->console);
}

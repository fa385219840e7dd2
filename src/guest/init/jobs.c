#include "guest/init/jobs.h"

#include "base/line.h"
#include "base/process.h"
#include "guest/init/job.h"
#include "guest/init/sessions.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

enum { FORK_TRIES = 20, FORK_PAUSE_MS = 50, REAPED_AT_ONCE = 256 };

static struct {
    struct loop *loop;
    struct channel *channel;
    const struct setup *setup;
    struct watch children;
    struct job *first;
    uint64_t started;
    bool is_terminating;
} jobs;

static struct job *find_by_id(uint32_t id)
{
    struct job *job = jobs.first;
    while (job && job->id != id)
        job = job->next;
    return job;
}

/* By the child of ours that the job waits for: its session's leader, and then its cleaner. */
static struct job *find_running(pid_t child)
{
    struct job *job = jobs.first;
    while (job && (!child || child != (job->ended ? job->cleaner : job->session)))
        job = job->next;
    return job;
}

uint32_t jobs_id_of(pid_t session)
{
    const struct job *job = find_running(session);
    return job ? job->id : 0;
}

bool jobs_are_several(void)
{
    return jobs.started > 1;
}

static void reap(UNUSED void *context, UNUSED unsigned events)
{
    struct signalfd_siginfo ignored;
    (void)!read(jobs.children.fd, &ignored, sizeof ignored);
    for (int count = 0; count < REAPED_AT_ONCE; count++) {
        int status = 0;
        pid_t child = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL);
        if (child < 0 && errno == ECHILD && jobs.is_terminating)
            channel_send(jobs.channel, MESSAGE_TERMINATE, 0, NULL);
        if (child <= 0)
            return;
        struct job *job = find_running(child);
        if (job && !jobs.is_terminating)
            job_take_status(job, status);
    }
    /* Orphans may die without pause; come back after the channel has had its turn. */
    kill(getpid(), SIGCHLD);
}

static bool is_left_over(pid_t session, UNUSED const void *context)
{
    return !find_running(session);
}

static bool try_start(struct arena *scratch, const struct spawn *spawn, struct message *message)
{
    struct job *job = memory_new(sizeof *job);
    *job = (struct job){.next = jobs.first,
                        .loop = jobs.loop,
                        .channel = jobs.channel,
                        .setup = jobs.setup,
                        .id = message->id};
    if (job_start(job, scratch, spawn, message)) {
        jobs.first = job;
        jobs.started++;
        return true;
    }
    int cause = errno;
    job_release(job);
    free(job);
    errno = cause;
    return false;
}

static void tell_of_killing(const struct spawn *spawn, const struct message *message)
{
    uint32_t route = spawn->routes[STDERR_FILENO];
    line_write(message->descriptors[route == SPAWN_ROUTE_TERMINAL ? SPAWN_SCREEN : route].fd, true,
               "killed the jobs of earlier commands: they had filled the sandbox's --pids limit");
}

static bool on_spawn(UNUSED void *context, struct message *message)
{
    AUTO_ARENA struct arena scratch = {0};
    struct spawn spawn;
    if (!spawn_read(&scratch, message, &spawn))
        return false;
    for (int try = 1; !jobs.is_terminating && !try_start(&scratch, &spawn, message); try++) {
        if (errno != EAGAIN || try == FORK_TRIES) {
            const char *cause =
                errno == EAGAIN ? "the sandbox is at its --pids limit" : strerror(errno);
            channel_send_text(jobs.channel, MESSAGE_FAILED, message->id,
                              arena_format(&scratch, "cannot start the command: %s", cause));
            break;
        }
        /* What earlier commands left running has filled the sandbox. */
        if (try == 1 && sessions_list(&scratch, is_left_over, NULL).count)
            tell_of_killing(&spawn, message);
        sessions_kill(is_left_over, NULL);
        poll(NULL, 0, FORK_PAUSE_MS);
        reap(NULL, LOOP_READ);
    }
    return true;
}

static bool on_signal(UNUSED void *context, struct message *message)
{
    int number = (int)wire_get_u32(&message->payload);
    bool whole_group = wire_get_u32(&message->payload);
    struct job *job = find_by_id(message->id);
    if (job)
        job_signal(job, number, whole_group);
    return wire_is_whole(&message->payload);
}

static bool on_resize(UNUSED void *context, struct message *message)
{
    struct winsize size;
    wire_get_bytes(&message->payload, &size, sizeof size);
    struct job *job = find_by_id(message->id);
    if (job && job->has_console)
        console_resize(&job->console, &size);
    return wire_is_whole(&message->payload);
}

static bool on_kill(UNUSED void *context, struct message *message)
{
    const struct job *job = find_by_id(message->id);
    if (job)
        job_kill(job);
    return true;
}

static bool on_intake(UNUSED void *context, struct message *message)
{
    const struct job *job = find_by_id(message->id);
    if (!job || job->streams[STDIN_FILENO] < 0)
        return true;
    AUTO_BUFFER struct buffer payload = {0};
    struct intakes intakes = job_intakes(job);
    spawn_write_intakes(&intakes, &payload);
    channel_send(jobs.channel, MESSAGE_INTAKE, job->id, &payload);
    return true;
}

/* The host keeps the time, and closes the channel when it is up. */
static bool on_terminate(UNUSED void *context, UNUSED struct message *message)
{
    jobs.is_terminating = true;
    kill(-1, SIGTERM);
    kill(-1, SIGCONT);
    reap(NULL, LOOP_READ);
    return true;
}

void jobs_sweep(void)
{
    for (struct job **link = &jobs.first; *link;) {
        struct job *job = *link;
        if (!job_is_over(job)) {
            link = &job->next;
            continue;
        }
        *link = job->next;
        job_release(job);
        free(job);
    }
}

bool jobs_start(struct loop *loop, struct channel *channel, const struct setup *setup,
                struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "init cannot watch its children");
    process_raise_file_limit();
    child_exec_note_limits();
    jobs.loop = loop;
    jobs.channel = channel;
    jobs.setup = setup;
    jobs.children = (struct watch){.fd = fd, .ready = reap};
    loop_watch(loop, &jobs.children, LOOP_READ);
    channel_on(channel, MESSAGE_SPAWN, on_spawn, NULL);
    channel_on(channel, MESSAGE_SIGNAL, on_signal, NULL);
    channel_on(channel, MESSAGE_RESIZE, on_resize, NULL);
    channel_on(channel, MESSAGE_KILL, on_kill, NULL);
    channel_on(channel, MESSAGE_INTAKE, on_intake, NULL);
    channel_on(channel, MESSAGE_TERMINATE, on_terminate, NULL);
    return true;
}

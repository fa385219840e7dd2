#include "run/sandbox/host.h"

#include "base/clock.h"
#include "base/process.h"
#include "guest/init/child_exec.h"
#include "run/sandbox/descendants.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { GRACE_MS = 2000, LOOK_MS = 20 };

static bool next_signal(const sigset_t *signals, uint64_t deadline, siginfo_t *received)
{
    uint64_t now = clock_ms();
    uint64_t left = deadline > now ? deadline - now : 0;
    struct timespec wait = {.tv_sec = (time_t)(left / 1000),
                            .tv_nsec = (long)(left % 1000) * 1000000};
    return sigtimedwait(signals, received, deadline ? &wait : NULL) > 0;
}

struct host_command {
    pid_t process;
    bool has_ended;
    int status;
    sigset_t signals;
    bool adopts_orphans;
    struct process_ids spared; /* what this process had started before */
};

/* Our earlier children are not ours to reap. */
static void reap_orphans(const struct host_command *command)
{
    for (siginfo_t ended; waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0;) {
        if (!ended.si_pid || ended.si_pid == command->process ||
            descendants_include(&command->spared, ended.si_pid))
            return;
        waitpid(ended.si_pid, NULL, 0);
    }
}

static void attend(struct host_command *command, uint64_t deadline)
{
    siginfo_t received;
    /* What the terminal sends, the command has heard itself. */
    if (next_signal(&command->signals, deadline, &received) && !command->has_ended &&
        received.si_signo != SIGCHLD && received.si_code != SI_KERNEL)
        kill(command->process, received.si_signo);
    if (!command->has_ended)
        command->has_ended = waitpid(command->process, &command->status, WNOHANG) > 0;
    if (command->adopts_orphans)
        reap_orphans(command);
}

/* Returns whether any process got the signal. */
static bool signal_all(const struct host_command *command, int number)
{
    AUTO_ARENA struct arena arena = {0};
    struct process_ids all = descendants_find(&arena, &command->spared);
    bool got = !command->has_ended && kill(command->process, number) == 0;
    EACH (process, &all)
        if (command->has_ended || *process != command->process)
            got |= kill(*process, number) == 0;
    return got;
}

static void end_all(struct host_command *command)
{
    uint64_t deadline = clock_ms() + GRACE_MS;
    signal_all(command, SIGTERM);
    while (clock_ms() < deadline && signal_all(command, 0))
        attend(command, clock_ms() + LOOK_MS);
    deadline += GRACE_MS;
    while (signal_all(command, SIGKILL) && clock_ms() < deadline)
        attend(command, clock_ms() + LOOK_MS);
}

/* Any other descriptor is inherited, as it is by a command that a shell starts. */
static _Noreturn void become_command(struct arena *arena, const int streams[3],
                                     const struct spawn *spawn, const sigset_t *mask)
{
    int copies[3];
    for (int fd = 0; fd < 3; fd++)
        copies[fd] = fcntl(streams[fd], F_DUPFD_CLOEXEC, 3);
    for (int fd = 0; fd < 3; fd++)
        if (dup2(copies[fd], fd) < 0)
            _exit(STATUS_FAILED);
    process_restore_file_limit();
    signal(SIGPIPE, SIG_DFL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    child_exec_program(arena, spawn);
}

static void await_end(struct host_command *command, uint64_t timeout_ms, struct outcome *outcome)
{
    uint64_t deadline = timeout_ms ? clock_ms() + timeout_ms : 0;
    while (!command->has_ended && (!deadline || clock_ms() < deadline))
        attend(command, deadline);
    outcome->timed_out = !command->has_ended;
    if (outcome->timed_out)
        end_all(command);
    while (!command->has_ended)
        attend(command, 0);
    outcome->status = (uint32_t)process_shell_status(command->status);
    outcome->signalled = WIFSIGNALED(command->status);
    /* Those that are still pending were meant for the command. */
    for (siginfo_t late; next_signal(&command->signals, clock_ms(), &late);)
        continue;
}

bool host_run(struct arena *arena, const int streams[3], const struct spawn *spawn,
              struct outcome *outcome, struct error *error)
{
    static const int caught[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    struct host_command command = {.adopts_orphans = spawn->timeout_ms};
    sigset_t before;
    sigemptyset(&command.signals);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaddset(&command.signals, caught[i]);
    sigprocmask(SIG_BLOCK, &command.signals, &before);
    /* So that a daemon stays ours to find. A process group would cost the command its terminal. */
    if (command.adopts_orphans) {
        command.spared = descendants_find(arena, &command.spared);
        prctl(PR_SET_CHILD_SUBREAPER, 1);
    }
    command.process = fork();
    if (command.process == 0)
        become_command(arena, streams, spawn, &before);
    if (command.process < 0)
        error_errno(error, "cannot start the command");
    else
        await_end(&command, spawn->timeout_ms, outcome);
    if (command.adopts_orphans)
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    sigprocmask(SIG_SETMASK, &before, NULL);
    return command.process > 0;
}

#include "run/sandbox/host.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "guest/init/child_exec.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { GRACE_MS = 2000, LOOK_MS = 20 };

struct process_ids {
    VECTOR(pid_t);
};

struct parent_link {
    pid_t process;
    pid_t parent;
};

/* 0 if the process has ended. Its stat reads "ID (NAME) STATE PARENT ...". */
static pid_t parent_of(pid_t process)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text =
        file_read(&arena, arena_format(&arena, "/proc/%d/stat", process), 4096, NULL);
    const char *end = text ? strrchr(text, ')') : NULL;
    if (!end || strlen(end) < strlen(") S 1") || end[2] == 'Z')
        return 0;
    return (pid_t)strtol(end + strlen(") S "), NULL, 10);
}

static bool is_among(const struct process_ids *ids, pid_t process)
{
    EACH (id, ids)
        if (*id == process)
            return true;
    return false;
}

/* The processes under this one that still run, parents first, without the `spared` ones and what is
 * under them. On the host, no namespace holds them together. */
static struct process_ids find_descendants(struct arena *arena, const struct process_ids *spared)
{
    VECTOR(struct parent_link) all = {0};
    struct process_ids found = {0};
    DIR *listing = opendir("/proc");
    if (!listing)
        return found;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        pid_t process = (pid_t)strtol(entry->d_name, NULL, 10);
        if (process > 0 && process != getpid() && !is_among(spared, process))
            PUSH(arena, &all, (struct parent_link){process, parent_of(process)});
    }
    closedir(listing);
    for (size_t done = 0; done <= found.count; done++) {
        pid_t parent = done ? found.items[done - 1] : getpid();
        EACH (each, &all)
            if (each->parent == parent)
                PUSH(arena, &found, each->process);
    }
    return found;
}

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
            is_among(&command->spared, ended.si_pid))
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
    struct process_ids all = find_descendants(&arena, &command->spared);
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
        command.spared = find_descendants(arena, &command.spared);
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

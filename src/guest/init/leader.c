#include "guest/init/leader.h"

#include "base/file.h"
#include "base/process.h"
#include "guest/init/prepare.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

static _Noreturn void start_in_foreground(struct arena *arena, const struct setup *setup,
                                          const struct spawn *spawn)
{
    setpgid(0, 0);
    tcsetpgrp(LEADER_TERMINAL, getpid());
    close(LEADER_TERMINAL);
    close(LEADER_REPORTS);
    child_exec_command(arena, setup, spawn);
}

static volatile sig_atomic_t command_group;

static void pass_to_foreground(int number)
{
    int saved = errno;
    pid_t group = tcgetpgrp(LEADER_TERMINAL);
    if (group != getpid())
        kill(group > 1 ? -group : -command_group, number);
    errno = saved;
}

/* These come from init, where the terminal does not raise them itself. */
static void relay_terminal_signals(pid_t command)
{
    static const int relayed[] = {SIGINT, SIGQUIT, SIGTSTP, SIGWINCH};
    struct sigaction action = {.sa_handler = pass_to_foreground, .sa_flags = SA_RESTART};
    command_group = command;
    for (size_t i = 0; i < COUNT_OF(relayed); i++) {
        sigaction(relayed[i], &action, NULL);
        sigaddset(&action.sa_mask, relayed[i]);
    }
    sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
}

void leader_run(struct arena *arena, const struct setup *setup, const struct spawn *spawn)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    if (ioctl(LEADER_TERMINAL, TIOCSCTTY, 0) < 0 && !prepare_found_gvisor())
        child_exec_fail(STATUS_FAILED, "cannot take the sandbox's terminal: %s", strerror(errno));
    struct leader_report report = {.command = fork()};
    if (report.command == 0)
        start_in_foreground(arena, setup, spawn);
    if (report.command < 0)
        child_exec_fail(STATUS_FAILED, "cannot start the command: %s", strerror(errno));
    setpgid(report.command, report.command);
    if (prepare_found_gvisor())
        relay_terminal_signals(report.command);
    for (int fd = 0; fd < LEADER_TERMINAL; fd++)
        close(fd);
    process_close_from(CHILD_EXEC_PASSED);
    do {
        file_write_all(LEADER_REPORTS, &report, sizeof report);
        report.has_status = true;
    } while (waitpid(report.command, &report.wait_status, WUNTRACED) > 0 &&
             WIFSTOPPED(report.wait_status));
    /* Our end hangs up on the foreground, which must not be the command's background jobs. */
    tcsetpgrp(LEADER_TERMINAL, getpid());
    file_write_all(LEADER_REPORTS, &report, sizeof report);
    _exit(0);
}

#include "session/host.h"

#include "init/become.h"
#include "plan/plan.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/process.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

enum { GRACE_MS = 2000 };

static const char *const marks[] = {
    PLAN_OWN_FOLDER, "/.dockerenv",       "/run/.containerenv", "/.flatpak-info",
    "/dev/.lxc",     "/dev/.lxc-boot-id", "/dev/lxd",           "/run/systemd/container"};

static bool file_holds(struct arena *arena, const char *path, const char *text)
{
    const char *content = file_read(arena, path, (size_t)64 * 1024, NULL);
    return content && strstr(content, text);
}

bool host_is_confined(struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        if (access(marks[i], F_OK) == 0)
            return true;
    const char *id_map = file_read(arena, "/proc/self/uid_map", (size_t)64 * 1024, NULL);
    return (id_map && !strstr(id_map, " 4294967295")) || text_from_environment("container") ||
           text_from_environment("KUBERNETES_SERVICE_HOST") ||
           file_holds(arena, "/proc/self/status", "\nSeccomp:\t2") ||
           file_holds(arena, "/proc/self/cgroup", "/lxc.payload") ||
           file_holds(arena, "/proc/self/cgroup", "/docker/");
}

static bool next_signal(const sigset_t *signals, uint64_t deadline, siginfo_t *received)
{
    uint64_t now = clock_ms();
    uint64_t left = deadline > now ? deadline - now : 0;
    struct timespec wait = {.tv_sec = (time_t)(left / 1000),
                            .tv_nsec = (long)(left % 1000) * 1000000};
    return sigtimedwait(signals, received, deadline ? &wait : NULL) > 0;
}

static int attend(pid_t child, const sigset_t *signals, uint64_t timeout_ms, bool *timed_out)
{
    uint64_t deadline = timeout_ms ? clock_ms() + timeout_ms : 0;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        siginfo_t received;
        if (next_signal(signals, deadline, &received)) {
            /* What the terminal sends, the command has heard itself. */
            if (received.si_signo != SIGCHLD && received.si_code != SI_KERNEL)
                kill(child, received.si_signo);
        } else if (errno == EAGAIN) {
            kill(child, *timed_out ? SIGKILL : SIGTERM);
            *timed_out = true;
            deadline = clock_ms() + GRACE_MS;
        }
    }
    return status;
}

bool host_run(struct arena *arena, const struct spawn *spawn, struct outcome *outcome,
              struct error *error)
{
    static const int caught[] = {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(caught); i++)
        sigaddset(&signals, caught[i]);
    sigprocmask(SIG_BLOCK, &signals, &before);
    pid_t child = fork();
    if (child == 0) {
        signal(SIGPIPE, SIG_DFL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become_program(arena, spawn);
    }
    if (child < 0)
        return error_errno(error, "cannot start the command");
    int status = attend(child, &signals, spawn->timeout_ms, &outcome->timed_out);
    outcome->status = (uint32_t)process_shell_status(status);
    outcome->signalled = WIFSIGNALED(status);
    return true;
}

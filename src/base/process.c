#include "base/process.h"

#include "base/clock.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { CAPTURE_LIMIT = 16 * 1024 * 1024, CAPTURE_STEP = 16 * 1024 };

void process_close_from(int first)
{
    /* gVisor refuses a last descriptor above INT_MAX. */
    if (syscall(SYS_close_range, first, INT_MAX, 0) == 0)
        return;
    for (long fd = sysconf(_SC_OPEN_MAX) - 1; fd >= first; fd--)
        close((int)fd);
}

bool process_keep_descriptors(const int *descriptors, size_t count)
{
    int total = (int)LARGER(count, (size_t)3);
    int lifted[total];
    /* First out of the way, since one may sit where another belongs. */
    for (int i = 0; i < total; i++) {
        bool given = (size_t)i < count && descriptors[i] >= 0;
        int fd = given ? descriptors[i] : open("/dev/null", O_RDWR | O_CLOEXEC);
        lifted[i] = fd < 0 || fd >= total ? fd : fcntl(fd, F_DUPFD_CLOEXEC, total);
        if (lifted[i] < 0)
            return false;
    }
    for (int i = 0; i < total; i++)
        if (dup2(lifted[i], i) < 0)
            return false;
    process_close_from(total);
    return true;
}

void process_reset_signals(void)
{
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

int process_shell_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNALLED + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

static struct rlimit first_file_limit;

void process_raise_file_limit(void)
{
    if (first_file_limit.rlim_max || getrlimit(RLIMIT_NOFILE, &first_file_limit) < 0)
        return;
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){first_file_limit.rlim_max, first_file_limit.rlim_max});
}

void process_restore_file_limit(void)
{
    if (first_file_limit.rlim_max)
        setrlimit(RLIMIT_NOFILE, &first_file_limit);
}

void process_read_limits(struct rlimit limits[RLIM_NLIMITS])
{
    for (unsigned resource = 0; resource < RLIM_NLIMITS; resource++)
        if (getrlimit(resource, &limits[resource]) < 0)
            limits[resource] = (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
    if (first_file_limit.rlim_max)
        limits[RLIMIT_NOFILE] = first_file_limit;
}

static _Noreturn void become(const struct process_options *options, pid_t parent)
{
    if (options->dies_with_us && (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent))
        _exit(STATUS_FAILED);
    process_reset_signals();
    if (setsid() < 0 || chdir("/") < 0 ||
        !process_keep_descriptors(options->descriptors, options->descriptor_count))
        _exit(STATUS_FAILED);
    if (options->prepare && !options->prepare()) {
        dprintf(STDERR_FILENO, "cannot prepare for %s: %m\n", options->arguments[0]);
        _exit(STATUS_FAILED);
    }
    execve(options->arguments[0], (char *const *)options->arguments,
           options->environment ? (char *const *)options->environment : environ);
    _exit(errno == ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

pid_t process_start(const struct process_options *options, struct error *error)
{
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0)
        become(options, parent);
    if (child < 0)
        error_errno(error, "cannot start %s", options->arguments[0]);
    return child;
}

pid_t process_clone(unsigned long flags)
{
#ifdef __s390__
    return (pid_t)syscall(SYS_clone, NULL, flags | SIGCHLD, NULL, NULL, NULL);
#else
    return (pid_t)syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);
#endif
}

int process_wait(pid_t process, unsigned timeout_ms)
{
    uint64_t deadline = clock_ms() + timeout_ms;
    AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, process, 0);
    int status = 0;
    pid_t ended;
    while ((ended = waitpid(process, &status, WNOHANG)) == 0) {
        if (clock_ms() >= deadline) {
            kill(-process, SIGKILL);
            kill(process, SIGKILL);
            waitpid(process, NULL, 0);
            return -1;
        }
        poll(&(struct pollfd){.fd = handle, .events = POLLIN}, 1, handle < 0 ? 2 : 50);
    }
    return ended < 0 ? -1 : process_shell_status(status);
}

static void collect(int fd, struct buffer *output, uint64_t deadline)
{
    for (uint64_t now; (now = clock_ms()) < deadline;) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, (int)(deadline - now)) <= 0)
            continue;
        char bytes[CAPTURE_STEP];
        ssize_t got = read(fd, bytes, sizeof bytes);
        if (got <= 0)
            return;
        if (output->length < CAPTURE_LIMIT)
            buffer_add(output, bytes, (size_t)got);
    }
}

int process_capture(const char *const *arguments, unsigned timeout_ms, struct buffer *output,
                    bool with_errors, struct error *error)
{
    uint64_t deadline = clock_ms() + timeout_ms;
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0) {
        error_errno(error, "cannot start %s", arguments[0]);
        return -1;
    }
    int streams[] = {-1, ends[1], with_errors ? ends[1] : -1};
    pid_t child = process_start(&(struct process_options){.arguments = arguments,
                                                          .descriptors = streams,
                                                          .descriptor_count = 3},
                                error);
    fd_close(&ends[1]);
    if (child >= 0)
        collect(ends[0], output, deadline);
    fd_close(&ends[0]);
    if (child < 0)
        return -1;
    uint64_t now = clock_ms();
    int status = process_wait(child, now < deadline ? (unsigned)(deadline - now) : 0);
    if (status < 0)
        error_set(error, "%s did not answer within %u s", arguments[0], timeout_ms / 1000);
    return status;
}

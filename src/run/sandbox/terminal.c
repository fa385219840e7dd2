#include "run/sandbox/terminal.h"

#include "base/process.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MAX_WAITING_LINES = 4096 }; /* a terminal holds as many bytes */

static struct terminal *to_restore;

/* The caller's own opening is shared with its shell, and must stay blocking. */
static int open_again(int fd)
{
    char path[32];
    unsigned number;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    bool is_master = ioctl(fd, TIOCGPTN, &number) == 0; /* opening one makes a new terminal */
    int again = is_master ? -1 : open(path, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
    return again >= 0 ? again : fcntl(fd, F_DUPFD_CLOEXEC, 3);
}

static bool feeds_a_program(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

bool terminal_is_foreground(const struct terminal *terminal)
{
    pid_t foreground = tcgetpgrp(terminal->keys_fd);
    return foreground <= 0 || foreground == getpgrp(); /* not our controlling one: no job control */
}

bool terminal_is_taken(const struct terminal *terminal)
{
    struct termios now;
    return !terminal->is_raw && tcgetattr(terminal->keys_fd, &now) == 0 &&
           (now.c_lflag & (ICANON | ECHO)) != (ICANON | ECHO);
}

bool terminal_open(struct terminal *terminal, const int streams[3], unsigned terminals,
                   struct spawn *spawn, struct error *error)
{
    int screen = terminals & 1 << STDOUT_FILENO   ? STDOUT_FILENO
                 : terminals & 1 << STDERR_FILENO ? STDERR_FILENO
                                                  : STDIN_FILENO;
    bool has_keys = terminals & 1 << STDIN_FILENO;
    *terminal = (struct terminal){.keys_fd = open_again(streams[has_keys ? STDIN_FILENO : screen]),
                                  .screen_fd = open_again(streams[screen]),
                                  .guard_fd = -1};
    if (terminal->screen_fd < 0 || tcgetattr(terminal->keys_fd, &terminal->modes) < 0)
        return error_errno(error, "cannot use the terminal");
    terminal->is_shared =
        !has_keys || feeds_a_program(streams[STDOUT_FILENO]) || !terminal_is_foreground(terminal);
    spawn->has_terminal = true;
    spawn->reports_modes = terminal->is_shared;
    spawn->modes = terminal->modes;
    /* Odd modes on a shared terminal, or no output processing, are another program's doing. */
    if (terminal->is_shared || !(spawn->modes.c_oflag & OPOST)) {
        spawn->modes.c_iflag |= ICRNL;
        spawn->modes.c_lflag |= ICANON | ECHO | ISIG;
        spawn->modes.c_oflag ^= OPOST;
    }
    ioctl(terminal->screen_fd, TIOCGWINSZ, &spawn->size);
    return true;
}

static void restore_if_still_raw(const struct terminal *terminal)
{
    struct termios now;
    if (tcgetattr(terminal->keys_fd, &now) == 0 && now.c_lflag == terminal->raw_modes.c_lflag &&
        now.c_iflag == terminal->raw_modes.c_iflag)
        tcsetattr(terminal->keys_fd, TCSANOW, &terminal->modes);
}

static void on_crash(int number)
{
    if (to_restore)
        restore_if_still_raw(to_restore);
    raise(number);
}

/* No handler sees SIGKILL, so a second process waits for our end. */
static void post_guard(struct terminal *terminal)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    terminal->guard = fork();
    if (terminal->guard == 0) {
        char dismissed;
        setsid();
        if (process_keep_descriptors((int[]){ends[0], terminal->keys_fd}, 2) &&
            read(STDIN_FILENO, &dismissed, 1) == 0) {
            terminal->keys_fd = STDOUT_FILENO;
            restore_if_still_raw(terminal);
        }
        _exit(0);
    }
    close(ends[0]);
    terminal->guard_fd = ends[1];
}

/* Leaving line mode would turn each waiting Ctrl-D into a NUL byte. */
static void pass_waiting_lines(const struct terminal *terminal, int keys)
{
    struct pollfd waiting = {.fd = terminal->keys_fd, .events = POLLIN};
    for (int count = 0;
         count < MAX_WAITING_LINES && poll(&waiting, 1, 0) > 0 && waiting.revents == POLLIN;
         count++) {
        char line[PIPE_BUF + 1];
        ssize_t got = read(terminal->keys_fd, line, PIPE_BUF);
        if (got < 0)
            return;
        if (!got || line[got - 1] != '\n')
            line[got++] = (char)terminal->modes.c_cc[VEOF];
        (void)!write(keys, line, (size_t)got);
    }
}

void terminal_make_raw(struct terminal *terminal, int keys)
{
    static const int crashes[] = {SIGSEGV, SIGBUS, SIGABRT, SIGILL, SIGFPE};
    if (terminal->is_raw || !terminal_is_foreground(terminal) ||
        tcgetattr(terminal->keys_fd, &terminal->modes) < 0)
        return;
    terminal->raw_modes = terminal->modes;
    cfmakeraw(&terminal->raw_modes);
    if (terminal->is_shared)
        terminal->raw_modes.c_oflag = terminal->modes.c_oflag;
    /* Another run made it raw already, and will put it back. */
    if (terminal->raw_modes.c_lflag == terminal->modes.c_lflag) {
        terminal->is_raw = true;
        return;
    }
    to_restore = terminal;
    struct sigaction action = {.sa_handler = on_crash, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        sigaction(crashes[i], &action, NULL);
    post_guard(terminal);
    if (terminal->modes.c_lflag & ICANON)
        pass_waiting_lines(terminal, keys);
    terminal->is_raw = tcsetattr(terminal->keys_fd, TCSANOW, &terminal->raw_modes) == 0;
}

void terminal_restore(struct terminal *terminal)
{
    if (to_restore)
        restore_if_still_raw(terminal);
    if (terminal->guard_fd >= 0)
        (void)!write(terminal->guard_fd, "", 1);
    fd_close(&terminal->guard_fd);
    if (terminal->guard > 0)
        waitpid(terminal->guard, NULL, 0);
    terminal->guard = 0;
    terminal->is_raw = false;
    to_restore = NULL;
}

void terminal_close(struct terminal *terminal)
{
    terminal_restore(terminal);
    fd_close(&terminal->keys_fd);
    fd_close(&terminal->screen_fd);
}

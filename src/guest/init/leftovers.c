#include "guest/init/leftovers.h"

#include "base/clock.h"
#include "base/line.h"
#include "guest/init/child_exec.h"
#include "guest/init/sessions.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>

enum { NAP_MS = 5, BUSY_MS = 500, FILTER_MS = 1000, CALM_LOOKS = 2 };

struct leftover {
    pid_t pid;
    const char *name;
    bool is_busy;
    /* It reads a pipe, as tee does in `exec > >(tee log)`, and should end when its writers have. */
    bool is_filter;
    bool has_all_input; /* the writers have ended */
    bool has_unread_input;
};

typedef VECTOR(struct leftover) leftover_list;

enum leftover_choice { ALL, NO_FILTERS, FINISHING_FILTERS };

static bool is_chosen(const struct leftover *each, enum leftover_choice choice)
{
    return choice == ALL || (choice == NO_FILTERS ? !each->is_filter : each->has_all_input);
}

static void look_at_input(const char *path, struct leftover *each)
{
    struct stat input;
    struct stat commands;
    each->is_filter = stat(path, &input) == 0 && S_ISFIFO(input.st_mode) &&
                      fstat(STDIN_FILENO, &commands) == 0 && input.st_ino != commands.st_ino;
    AUTO_CLOSE int pipe = each->is_filter ? open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY) : -1;
    struct pollfd state = {.fd = pipe, .events = POLLIN};
    poll(&state, 1, 0);
    each->has_all_input = state.revents & POLLHUP;
    each->has_unread_input = state.revents & POLLIN;
}

static leftover_list list(struct arena *arena, const struct leftovers *leftovers,
                          enum leftover_choice choice)
{
    leftover_list found = {0};
    struct pids pids = sessions_list(arena, sessions_is, &leftovers->session);
    EACH (pid, &pids) {
        struct process_state process = sessions_examine(arena, *pid);
        if (!process.name || process.state == 'Z' || *pid == getpid())
            continue;
        struct leftover each = {.pid = *pid,
                                .name = process.name,
                                .is_busy = process.state == 'R' || process.state == 'D'};
        look_at_input(arena_format(arena, "/proc/%d/fd/0", *pid), &each);
        if (is_chosen(&each, choice))
            PUSH(arena, &found, each);
    }
    return found;
}

static bool output_is_backed_up(void)
{
    struct pollfd outputs[] = {{.fd = STDOUT_FILENO, .events = POLLOUT},
                               {.fd = STDERR_FILENO, .events = POLLOUT}};
    return poll(outputs, 2, 0) < 2;
}

/* Waits for filters to work off their input, and briefly for whatever else is running: a process
 * that has only just been forked has neither taken its input nor set its traps. */
static void await_calm(const struct leftovers *leftovers)
{
    uint64_t start = clock_ms();
    for (int calm = 0; calm < CALM_LOOKS; poll(NULL, 0, NAP_MS)) {
        AUTO_ARENA struct arena arena = {0};
        leftover_list all = list(&arena, leftovers, ALL);
        if (!all.count)
            return;
        calm++;
        EACH (each, &all) {
            if (each->has_all_input && leftovers->awaits_reader && output_is_backed_up()) {
                start = clock_ms();
                calm = 0;
            }
            uint64_t allowed = each->has_all_input ? SPAWN_GRACE_MS : BUSY_MS;
            if ((each->is_busy || each->has_unread_input) && clock_ms() - start < allowed)
                calm = 0;
        }
    }
}

static bool await_end(const struct leftovers *leftovers, enum leftover_choice choice,
                      uint64_t limit_ms)
{
    for (uint64_t end = clock_ms() + limit_ms; clock_ms() < end; poll(NULL, 0, NAP_MS)) {
        AUTO_ARENA struct arena arena = {0};
        if (!list(&arena, leftovers, choice).count)
            return true;
    }
    return false;
}

/* The list comes first, so that what a trap starts to clean up gets no signal. */
static void end(const struct leftovers *leftovers, enum leftover_choice choice)
{
    AUTO_ARENA struct arena arena = {0};
    leftover_list told = list(&arena, leftovers, choice);
    EACH (each, &told) {
        kill(each->pid, SIGTERM);
        kill(each->pid, SIGCONT);
    }
    if (await_end(leftovers, choice, SPAWN_GRACE_MS))
        return;
    leftover_list deaf = list(&arena, leftovers, choice);
    EACH (each, &deaf)
        kill(each->pid, SIGKILL);
    if (deaf.count)
        line_write(
            STDERR_FILENO, true,
            arena_format(
                &arena,
                "killed %s, which the command left running: it had not ended %d s after SIGTERM",
                deaf.items[0].name, SPAWN_GRACE_MS / 1000));
}

void leftovers_clean_up(const struct setup *setup, const struct leftovers *leftovers)
{
    child_exec_user(setup);
    if (leftovers->fate == LEFTOVERS_ENDING)
        await_end(leftovers, ALL, SPAWN_GRACE_MS);
    else
        await_calm(leftovers);
    if (leftovers->fate == LEFTOVERS_STAY)
        await_end(leftovers, FINISHING_FILTERS, FILTER_MS);
    if (leftovers->fate == LEFTOVERS_END) {
        /* Filters last, since they carry what the others say as they end. */
        end(leftovers, NO_FILTERS);
        await_calm(leftovers);
        if (!await_end(leftovers, ALL, FILTER_MS))
            end(leftovers, ALL);
    }
    _exit(0);
}

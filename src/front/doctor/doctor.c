#include "front/doctor/doctor.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "front/cli/launch.h"
#include "front/cli/say.h"
#include "front/doctor/trial.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { TIMEOUT_S = 120, REPORT_LIMIT = 1024 * 1024 };

struct doctor_worker {
    const struct runtime *runtime;
    pid_t process; /* 0 once it has been waited for */
    int report;
};

struct doctor_workers {
    VECTOR(struct doctor_worker);
};

static _Noreturn void work(struct arena *arena, const struct doctor_worker *worker, pid_t parent,
                           struct settings settings, const struct fixture_folders *folders)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) < 0 || getppid() != parent)
        _exit(STATUS_FAILED);
    process_reset_signals();
    launch_prepare_process();
    say_set_quiet(true);
    struct buffer text = {0};
    json_write(trial_run(arena, worker->runtime, &settings, folders), JSON_ONE_LINE, &text);
    _exit(file_write_all(worker->report, text.bytes, text.length) ? 0 : STATUS_FAILED);
}

/* Returns how many still run. */
static size_t reap(struct doctor_workers *workers, bool by_force)
{
    size_t running = 0;
    EACH (worker, workers) {
        if (worker->process <= 0)
            continue;
        if (by_force)
            kill(worker->process, SIGKILL);
        if (waitpid(worker->process, NULL, by_force ? 0 : WNOHANG) == 0)
            running++;
        else
            worker->process = 0;
    }
    return running;
}

/* Returns the signal that cut the wait short, or 0. */
static int await(struct doctor_workers *workers, const sigset_t *signals)
{
    uint64_t deadline = clock_ms() + (uint64_t)TIMEOUT_S * 1000;
    int number = 0;
    while (!number && reap(workers, false) && clock_ms() < deadline) {
        int got = sigtimedwait(signals, NULL, &(struct timespec){.tv_sec = 1});
        number = got > 0 && got != SIGCHLD ? got : 0;
    }
    reap(workers, true);
    return number;
}

static struct json *collect(struct arena *arena, struct doctor_worker *worker)
{
    AUTO_CLOSE int fd = fd_take(&worker->report);
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    struct json *report = NULL;
    if (fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 && file_read_fd(fd, REPORT_LIMIT, &text))
        report = json_parse(arena, buffer_copy(arena, &text), text.length, &error);
    return report ? report
                  : trial_report(arena, worker->runtime->name, false,
                                 arena_format(arena,
                                              "its trial broke off, or took over %d s; `qodersbx "
                                              "run --backend %s true` may say why",
                                              TIMEOUT_S, worker->runtime->name));
}

/* Held back until the folders are gone. One that the caller ignores stays ignored. */
static void hold_signals(sigset_t *held, sigset_t *before)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};
    sigemptyset(held);
    sigaddset(held, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(held, endings[i]);
    }
    sigprocmask(SIG_BLOCK, held, before);
}

struct json *doctor_examine(struct arena *arena, const struct runtime *const *runtimes,
                            const struct settings *settings, bool verify, struct error *error)
{
    sigset_t held;
    sigset_t before;
    hold_signals(&held, &before);
    struct fixture_folders folders;
    struct doctor_workers workers = {0};
    bool ready = fixture_make_folders(arena, settings, verify, &folders, error);
    for (pid_t self = getpid(); ready && *runtimes; runtimes++) {
        if ((*runtimes)->is_elsewhere && !text_equal((*runtimes)->name, settings->backend.value))
            continue;
        struct doctor_worker worker = {.runtime = *runtimes,
                                       .report = memfd_create("trial", MFD_CLOEXEC)};
        if (worker.report >= 0 && (worker.process = fork()) == 0)
            work(arena, &worker, self, *settings, &folders);
        PUSH(arena, &workers, worker);
    }
    int interruption = await(&workers, &held);
    if (ready)
        fixture_remove_folders(&folders);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (interruption)
        raise(interruption);
    struct json *reports = ready ? json_new(arena, JSON_ARRAY) : NULL;
    EACH (worker, &workers)
        json_put(reports, NULL, collect(arena, worker));
    return reports;
}

/* Runs through run/run.h, on the native backend, with a throwaway home. */
#include "check.h"

#include "base/file.h"
#include "base/path.h"
#include "front/cli/options.h"
#include "run/audit/audit_reader.h"
#include "run/run.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

struct test_run {
    struct arena *arena;
    const char *id;
    struct strings events; /* the names of their types */
    bool has_foreign_event;
    struct run_result result;
    const char *output;
    const char *errors;
};

/* What a run must leave as it was. */
struct process_state {
    sigset_t mask;
    int descriptors;
};

struct test_home {
    const char *path;
    int first_folder;
    char **first_environment;
    int first_outputs[2];
    struct process_state before;
    pid_t ended_child; /* which a run must not reap */
};

static size_t outer_events;

static void count_outer_event(UNUSED void *context, UNUSED const struct event *event)
{
    outer_events++;
}

static void note_event(void *context, const struct event *event)
{
    static const char *const names[] = {
        [EVENT_NOTICE] = "notice",     [EVENT_WARNING] = "warning",
        [EVENT_WITHHELD] = "withheld", [EVENT_CHECKPOINT] = "checkpoint",
        [EVENT_START] = "start",       [EVENT_END] = "end"};
    struct test_run *run = context;
    run->has_foreign_event |= !text_equal(event->call, run->id);
    if (event->type != EVENT_PROGRESS && event->audience == AUDIENCE_ALL)
        strings_add(run->arena, &run->events, names[event->type]);
}

static struct process_state process_state(void)
{
    struct process_state state = {0};
    sigprocmask(SIG_BLOCK, NULL, &state.mask);
    DIR *listing = opendir("/proc/self/fd");
    CHECK(listing);
    while (readdir(listing))
        state.descriptors++;
    closedir(listing);
    return state;
}

/* From here on, the process's own outputs go to a file. */
static struct test_home enter_home(struct arena *arena)
{
    struct test_home home = {.path = mkdtemp(arena_copy(arena, "/var/tmp/qodersbx-run-XXXXXX")),
                             .first_folder = open(".", O_PATH | O_CLOEXEC),
                             .first_environment = environ};
    struct error error;
    CHECK(home.path);
    const char *workspace = path_join(arena, home.path, "project");
    CHECK(file_make_folders(workspace, 0700, &error) && chdir(workspace) == 0);
    environ =
        (char **)text_split(arena,
                            arena_format(arena, "PATH=/usr/bin:/bin HOME=%s XDG_RUNTIME_DIR=%s",
                                         home.path, home.path),
                            " ")
            .items;
    signal(SIGPIPE, SIG_IGN);
    home.ended_child = fork();
    if (home.ended_child == 0)
        _exit(0);
    CHECK(waitid(P_PID, (id_t)home.ended_child, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
    AUTO_CLOSE int printed = creat(path_join(arena, home.path, "printed"), 0600);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        home.first_outputs[fd - 1] = fcntl(fd, F_DUPFD_CLOEXEC, 0);
        CHECK(dup2(printed, fd) == fd);
    }
    fd_close(&printed);
    outer_events = 0;
    event_listen(count_outer_event, NULL);
    home.before = process_state();
    return home;
}

static void count_record(void *count, UNUSED const struct json *record)
{
    ++*(size_t *)count;
}

/* Returns how many records the audit log has. */
static size_t leave_home(struct arena *arena, struct test_home *home)
{
    struct process_state after = process_state();
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        dup2(home->first_outputs[fd - 1], fd);
        fd_close(&home->first_outputs[fd - 1]);
    }
    struct error error;
    size_t records = 0;
    const char *printed = file_read(arena, path_join(arena, home->path, "printed"), 4096, NULL);
    CHECK(audit_read(0, count_record, &records, &error) && fchdir(home->first_folder) == 0);
    CHECK(file_remove_tree(AT_FDCWD, home->path, &error));
    CHECK_TEXT(printed, "");
    CHECK(!getenv("ADDED"));
    environ = home->first_environment;
    fd_close(&home->first_folder);
    CHECK(after.descriptors == home->before.descriptors);
    for (int number = 1; number < SIGRTMIN; number++)
        CHECK(sigismember(&after.mask, number) == sigismember(&home->before.mask, number));
    CHECK(waitpid(-1, NULL, WNOHANG) == home->ended_child);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    CHECK(!outer_events && event_listen(NULL, NULL).listener == count_outer_event);
    return records;
}

static const char *read_all(struct arena *arena, int ends[2])
{
    AUTO_BUFFER struct buffer bytes = {0};
    close(ends[1]);
    CHECK(file_read_fd(ends[0], 4096, &bytes));
    close(ends[0]);
    return buffer_copy(arena, &bytes);
}

static struct test_run run_script(struct arena *arena, const char *options, const char *input,
                                  struct run_request request)
{
    struct invocation invocation;
    struct error error;
    struct strings words =
        text_split(arena, arena_format(arena, "--backend native %s", options), " ");
    CHECK(options_read(arena, (char **)words.items, NULL, &invocation, &error));
    int pipes[3][2];
    for (int fd = 0; fd < 3; fd++) {
        CHECK(pipe2(pipes[fd], O_CLOEXEC) == 0);
        request.streams[fd] = pipes[fd][fd != STDIN_FILENO];
    }
    CHECK(file_write_all(pipes[STDIN_FILENO][1], input, strlen(input)));
    close(pipes[STDIN_FILENO][1]);
    struct test_run run = {.arena = arena, .id = run_new_id(arena)};
    request.id = run.id;
    request.settings = &invocation.settings;
    request.events = (struct event_sink){note_event, &run};
    run.result = run_command(arena, &request);
    close(pipes[STDIN_FILENO][0]);
    run.output = read_all(arena, pipes[STDOUT_FILENO]);
    run.errors = read_all(arena, pipes[STDERR_FILENO]);
    return run;
}

static void check_run(const struct test_run *run, int status, const char *events)
{
    if (run->result.status != status)
        check_fail(__FILE__, __LINE__, "status %d: %s", run->result.status, run->result.error.text);
    CHECK_TEXT(strings_join(run->arena, &run->events, " "), events);
    CHECK(!run->has_foreign_event);
}

TEST(run_twice_each_with_its_own_pipes_and_events)
{
    struct test_home home = enter_home(arena);
    struct test_run first =
        run_script(arena, "--checkpoint always", "one\n",
                   (struct run_request){.script = "cat; test $SANDBOX && echo 1 >&2; exit 3"});
    struct test_run second =
        run_script(arena, "--timeout 1s", "two\n",
                   (struct run_request){.script = "cat; echo 2 >&2; sleep 60"});
    CHECK(leave_home(arena, &home) == 2);
    check_run(&first, 3, "checkpoint start end");
    CHECK_TEXT(first.output, "one\n");
    CHECK_TEXT(first.errors, "1\n");
    CHECK(!first.result.timed_out && !first.result.signal && !first.result.has_failed);
    check_run(&second, STATUS_TIMEOUT, "start warning end");
    CHECK_TEXT(second.output, "two\n");
    CHECK_TEXT(second.errors, "2\n");
    CHECK(second.result.timed_out && !text_equal(first.id, second.id));
}

static enum run_answer agree(const char *facts, UNUSED const char *question)
{
    return strstr(facts, "--escalate") ? RUN_YES : RUN_NO;
}

TEST(run_on_the_host_only_if_the_callback_agrees)
{
    struct run_request request = {.script = "cat; echo $ADDED >&2; kill -USR1 $$",
                                  .escalate = true};
    struct test_home home = enter_home(arena);
    struct test_run unasked = run_script(arena, "", "in\n", request);
    request.ask = agree;
    struct test_run agreed = run_script(arena, "-e ADDED=value", "in\n", request);
    CHECK(leave_home(arena, &home) == 2);
    check_run(&unasked, STATUS_FAILED, "warning end");
    CHECK(unasked.result.has_failed && text_starts_with(unasked.result.error.text, "refused: "));
    CHECK_TEXT(unasked.output, "");
    check_run(&agreed, STATUS_SIGNALLED + SIGUSR1, "start end");
    CHECK(agreed.result.signal == SIGUSR1);
    CHECK_TEXT(agreed.output, "in\n");
    CHECK_TEXT(agreed.errors, "value\n");
}

#include "runtimes/podman/podman_command.h"

#include "base/file.h"
#include "base/process.h"
#include "runtimes/container/remover.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

enum {
    READ_STEP = 16 * 1024,
    OUTPUT_LIMIT = 32 * 1024 * 1024,
    MESSAGES_LIMIT = 8 * 1024,
    STOP_MS = 15 * 1000,
    PAUSE_MS = 100,
};

pid_t podman_command_start(const struct podman_command *command, const char *const *words,
                           const int streams[3], struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings arguments = {0};
    strings_add(&arena, &arguments, command->program);
    strings_add_vector(&arena, &arguments, words);
    return process_start(&(struct process_options){.arguments = arguments.items,
                                                   .environment = command->environment.items,
                                                   .descriptors = streams,
                                                   .descriptor_count = 3},
                         error);
}

/* A build's step is a descendant with a session of its own. */
static void kill_steps(pid_t parent, pid_t session)
{
    AUTO_ARENA struct arena arena = {0};
    glob_t lists;
    if (glob(arena_format(&arena, "/proc/%d/task/*/children", parent), 0, NULL, &lists) != 0)
        return;
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        const char *text = file_read(&arena, lists.gl_pathv[i], READ_STEP, NULL);
        struct strings children = text_split(&arena, text ? text : "", " \n");
        EACH (number, &children) {
            pid_t child = (pid_t)strtol(*number, NULL, 10);
            if (getsid(child) == session)
                kill_steps(child, session);
            else if (child > 1)
                kill(child, SIGKILL);
        }
    }
    globfree(&lists);
}

struct podman_process {
    const struct podman_call *call;
    pid_t podman;
};

/* On any signal, `podman build` leaves its step running and its container behind. It clears up
 * only after a step has failed. `stream` is one that it writes to. */
static void stop(const struct podman_process *process, int stream)
{
    for (int waited = 0; waited < STOP_MS; waited += PAUSE_MS) {
        if (text_equal(process->call->words[0], "build"))
            kill_steps(process->podman, process->podman);
        else if (!waited)
            kill(process->podman, SIGTERM);
        if (poll(&(struct pollfd){.fd = stream}, 1, PAUSE_MS) > 0)
            return;
    }
    kill(-process->podman, SIGKILL);
}

static void stop_if_orphaned(void *process)
{
    if (!remover_await_owner())
        stop(process, REMOVER_FIRST_DESCRIPTOR);
}

static void take(const struct podman_call *call, struct pollfd *source, struct buffer *into,
                 size_t limit)
{
    char bytes[READ_STEP];
    ssize_t got = read(source->fd, bytes, sizeof bytes);
    if (got <= 0) {
        source->fd = -1;
        return;
    }
    if (call->log)
        build_log_add(call->log, bytes, (size_t)got);
    if (into && into->length > limit)
        buffer_consume(into, into->length - limit);
    if (into)
        buffer_add(into, bytes, (size_t)got);
}

/* Its last error, without the warnings before it. */
static bool fail_with_last_error(const struct buffer *messages, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *text = buffer_text(messages);
    for (const char *later; (later = strstr(text, "Error: "));)
        text = later + strlen("Error: ");
    text = text_trim(&arena, text);
    return error_set(error, "%.600s", *text ? text : "podman failed and gave no reason");
}

static bool collect(const struct podman_call *call, int output, int errors, struct buffer *messages,
                    struct error *error)
{
    bool under_way = !call->first_words;
    struct pollfd sources[] = {{.fd = output, .events = POLLIN}, {.fd = errors, .events = POLLIN}};
    while (sources[0].fd >= 0 || sources[1].fd >= 0) {
        unsigned timeout_ms = under_way ? call->timeout_ms : call->first_timeout_ms;
        timeout_ms = timeout_ms ? timeout_ms : PODMAN_TIMEOUT_MS;
        int ready = poll(sources, COUNT_OF(sources), (int)timeout_ms);
        if (ready == 0)
            return error_set(error, "`podman %s` did not answer within %u s", call->words[0],
                             timeout_ms / 1000);
        if (ready > 0 && sources[0].revents)
            take(call, &sources[0], call->output, OUTPUT_LIMIT);
        if (ready > 0 && sources[1].revents)
            take(call, &sources[1], messages, MESSAGES_LIMIT);
        under_way = under_way || strstr(buffer_text(messages), call->first_words);
        if (!under_way && strstr(buffer_text(messages), "retrying in"))
            return fail_with_last_error(messages, error);
    }
    return true;
}

static bool finish(const struct podman_call *call, pid_t podman, const int streams[2],
                   struct error *error)
{
    struct podman_process process = {call, podman};
    AUTO_BUFFER struct buffer messages = {0};
    AUTO_CLOSE int remover =
        call->log ? remover_start(stop_if_orphaned, &process, streams, 2, error) : -1;
    bool ended =
        (!call->log || remover >= 0) && collect(call, streams[0], streams[1], &messages, error);
    if (!ended)
        stop(&process, streams[0]);
    if (remover >= 0)
        remover_tell(remover, 'e');
    int status = process_wait(podman, PODMAN_TIMEOUT_MS);
    return ended && (status == 0 || fail_with_last_error(&messages, error));
}

bool podman_command_run(const struct podman_command *command, const struct podman_call *call,
                        struct error *error)
{
    int output[2] = {-1, -1};
    int errors[2] = {-1, -1};
    pid_t podman = -1;
    if (pipe2(output, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0)
        error_errno(error, "cannot start %s", command->program);
    else
        podman = podman_command_start(
            command, call->words, (int[]){call->input ? *call->input : -1, output[1], errors[1]},
            error);
    fd_close(&output[1]);
    fd_close(&errors[1]);
    bool good = podman >= 0 && finish(call, podman, (int[]){output[0], errors[0]}, error);
    fd_close(&output[0]);
    fd_close(&errors[0]);
    return good;
}

const char *podman_command_ask(const struct podman_command *command, struct arena *arena,
                               const char *const *words, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    bool good =
        podman_command_run(command, &(struct podman_call){.words = words, .output = &text}, error);
    return good ? text_trim(arena, buffer_text(&text)) : NULL;
}

bool podman_command_remove_container(const struct podman_command *command, const char *name)
{
    struct error error;
    struct podman_call call = {
        .words = PODMAN_WORDS("rm", "--force", "--time=0", "--volumes", "--ignore", name)};
    return podman_command_run(command, &call, &error);
}

#include "front/agents/ask.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { TIMEOUT_MS = 60000, EXIT_TIMEOUT_MS = 5000, READ_STEP = 65536, MAX_LINE_BYTES = 16 << 20 };

/* The agent must find the same folder from "/", and no program that a command planted. */
static pid_t start(struct hook_check *check, const char *const *arguments, const int streams[3],
                   struct error *error)
{
    struct arena *arena = check->arena;
    const char *variable = check->protocol->moves_home ? NULL : check->protocol->folder_variable;
    const char *moved =
        variable && text_from_environment(variable) ? arena_format(arena, "%s=", variable) : NULL;
    struct strings environment = process_safe_environment(arena, &check->settings->writable, moved);
    if (moved)
        strings_add(arena, &environment, arena_format(arena, "%s%s", moved, check->folder));
    return process_start(&(struct process_options){.arguments = arguments,
                                                   .environment = environment.items,
                                                   .descriptors = streams,
                                                   .descriptor_count = 3},
                         error);
}

static const struct json *await_answer(struct arena *arena, int output, const char *id)
{
    AUTO_BUFFER struct buffer text = {0};
    uint64_t deadline = clock_ms() + TIMEOUT_MS;
    for (uint64_t now; (now = clock_ms()) < deadline && text.length < MAX_LINE_BYTES;) {
        if (poll(&(struct pollfd){.fd = output, .events = POLLIN}, 1, (int)(deadline - now)) <= 0)
            continue;
        ssize_t got = read(output, buffer_reserve(&text, READ_STEP), READ_STEP);
        if (got <= 0)
            break;
        buffer_commit(&text, (size_t)got);
        for (const char *end; (end = memchr(text.bytes, '\n', text.length));) {
            size_t length = (size_t)(end - text.bytes);
            struct error ignored;
            if (memmem(text.bytes, length, id, strlen(id)))
                return json_parse(arena, arena_copy_bytes(arena, text.bytes, length), length,
                                  &ignored);
            buffer_consume(&text, length + 1);
        }
    }
    return NULL;
}

static const char *last_line(struct arena *arena, int file)
{
    AUTO_BUFFER struct buffer text = {0};
    if (lseek(file, 0, SEEK_SET) == 0)
        file_read_fd(file, MAX_LINE_BYTES, &text);
    struct strings lines = text_split(arena, buffer_text(&text), "\n");
    return lines.count ? lines.items[lines.count - 1] : NULL;
}

const struct json *ask_agent(struct hook_check *check, const struct agent_question *question,
                             struct error *error)
{
    struct arena *arena = check->arena;
    const char *name = check->protocol->program;
    const char *program = process_find(arena, name, &check->settings->writable);
    if (!program) {
        error_set(error, "%s is not on PATH", name);
        return NULL;
    }
    struct strings words = {0};
    strings_add(arena, &words, program);
    strings_add_vector(arena, &words, question->arguments);

    /* The input stays open until the answer is in: at its end, an agent quits. */
    int in[2] = {-1, -1};
    int out[2] = {-1, -1};
    AUTO_CLOSE int errors = memfd_create("errors", MFD_CLOEXEC);
    pid_t child = -1;
    if (errors < 0 || pipe2(in, O_CLOEXEC) < 0 || pipe2(out, O_CLOEXEC) < 0 ||
        !file_write_all(in[1], question->input, strlen(question->input)))
        error_errno(error, "cannot start %s", program);
    else
        child = start(check, words.items, (int[]){in[0], out[1], errors}, error);
    fd_close(&in[0]);
    fd_close(&out[1]);
    const struct json *answer = child < 0 ? NULL : await_answer(arena, out[0], question->id);
    fd_close(&in[1]);
    if (child >= 0)
        process_wait(child, EXIT_TIMEOUT_MS);
    fd_close(&out[0]);
    const char *said = answer ? NULL : last_line(arena, errors);
    if (child >= 0 && !answer)
        error_set(error, "%s gave no answer: %s", program, said ? said : "it said nothing");
    return answer;
}

void ask_shell(struct hook_check *check, const char *shell, bool on_socket)
{
    struct arena *arena = check->arena;
    const struct strings *writable = &check->settings->writable;
    const char *program = process_find(arena, shell, writable);
    const char *start_up = text_from_environment("BASH_ENV");
    bool could_be_planted =
        start_up && path_within_any(path_resolve(arena, path_join(arena, "/", start_up)), writable);
    int in[2] = {-1, -1};
    if (!program || could_be_planted || !hook_check_find_ours(check) ||
        (on_socket && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, in) < 0))
        return;
    fd_close(&in[1]);
    AUTO_CLOSE int output = memfd_create("output", MFD_CLOEXEC);
    struct error ignored;
    pid_t child = start(check, (const char *[]){program, "-c", "true", NULL},
                        (int[]){in[0], output, -1}, &ignored);
    fd_close(&in[0]);
    if (child >= 0)
        process_wait(child, TIMEOUT_MS);
    const char *printed = last_line(arena, output);
    if (printed)
        hook_check_fail(
            check,
            "%s prints \"%.40s\" as it starts, which spoils the hook's answer; make its "
            "start-up files print only in an interactive shell",
            shell, printed);
}

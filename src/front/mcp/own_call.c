#include "front/mcp/own_call.h"

#include "base/process.h"
#include "formats/jsonrpc.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { KEPT_BYTES = 16384, READ_STEP = 65536, MOST_REPORTED = 1 << 20, GRACE_MS = 3000 };
enum { REPORT_FD = 3, LAST_READS = 32 };

static bool take_output(struct running_call *running)
{
    struct buffer *tail = &running->tail;
    ssize_t got = read(running->output.fd, buffer_reserve(tail, READ_STEP), READ_STEP);
    if (got <= 0)
        return false;
    buffer_commit(tail, (size_t)got);
    size_t for_head = SMALLER(KEPT_BYTES - running->head.length, tail->length);
    size_t cut = tail->length - for_head - SMALLER(tail->length - for_head, (size_t)KEPT_BYTES);
    buffer_add(&running->head, tail->bytes, for_head);
    buffer_consume(tail, for_head + cut);
    running->cut_bytes += cut;
    return true;
}

static void on_output(void *context, UNUSED unsigned events)
{
    struct running_call *running = context;
    errno = 0;
    if (!take_output(running) && errno != EAGAIN)
        loop_watch(running->loop, &running->output, 0);
}

/* A job in the background may keep the output open, but never this. */
static void on_report(void *context, UNUSED unsigned events)
{
    struct running_call *running = context;
    struct buffer *reported = &running->reported;
    ssize_t got = read(running->report.fd, buffer_reserve(reported, READ_STEP), READ_STEP);
    buffer_commit(reported, got > 0 && reported->length < MOST_REPORTED ? (size_t)got : 0);
    running->has_ended = got <= 0;
}

static void on_overdue(void *context)
{
    kill(((struct running_call *)context)->process, SIGKILL);
}

bool own_call_start(struct running_call *running, struct loop *loop, struct own_call *call,
                    struct error *error)
{
    int output[2] = {-1, -1};
    int report[2] = {-1, -1};
    running->loop = loop;
    running->process = pipe2(output, O_CLOEXEC) < 0 || pipe2(report, O_CLOEXEC) < 0 ? -1 : fork();
    if (!running->process) {
        call->report = REPORT_FD;
        _exit(prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0) == 0 &&
                      process_keep_descriptors((int[]){-1, output[1], output[1], report[1]}, 4) &&
                      fcntl(REPORT_FD, F_SETFD, FD_CLOEXEC) == 0
                  ? own_tools_run(&running->arena, call)
                  : STATUS_FAILED);
    }
    bool is_started = running->process > 0 || error_errno(error, "cannot start a process");
    fd_close(&output[1]);
    fd_close(&report[1]);
    running->output = (struct watch){.fd = output[0], .ready = on_output, .context = running};
    running->report = (struct watch){.fd = report[0], .ready = on_report, .context = running};
    running->killer = (struct timer){.expired = on_overdue, .context = running};
    if (is_started) {
        fcntl(output[0], F_SETFL, O_NONBLOCK);
        loop_watch(loop, &running->output, LOOP_READ);
        loop_watch(loop, &running->report, LOOP_READ);
    }
    return is_started;
}

void own_call_cancel(struct running_call *running)
{
    if (running->is_cancelled)
        return;
    running->is_cancelled = true;
    kill(running->process, SIGTERM);
    loop_start_timer(running->loop, &running->killer, GRACE_MS);
}

static const char *output_of(struct running_call *running)
{
    struct buffer *all = &running->head;
    for (int i = 0; i < LAST_READS && take_output(running);)
        i++;
    if (running->cut_bytes)
        buffer_format(all, "\n[qodersbx: %" PRIu64 " bytes of the output were cut here]\n",
                      running->cut_bytes);
    buffer_add(all, buffer_text(&running->tail), running->tail.length);
    for (size_t i = 0; i < all->length; i++)
        all->bytes[i] = (char)(all->bytes[i] ?: ' ');
    return buffer_text(all);
}

static struct json *read_report(struct running_call *running, struct command_trace *trace)
{
    struct arena *arena = &running->arena;
    struct json *withheld = json_new(arena, JSON_ARRAY);
    struct strings lines = text_split(arena, buffer_text(&running->reported), "\n");
    struct error ignored;
    EACH (text, &lines) {
        const struct json *line = json_parse(arena, *text, strlen(*text), &ignored);
        if (json_get(line, "withheld"))
            json_put(withheld, NULL, json_copy(arena, json_get(line, "withheld")));
        else
            *trace = (struct command_trace){(uint64_t)json_number(json_get(line, "before"), 0),
                                            (uint64_t)json_number(json_get(line, "after"), 0)};
    }
    return withheld;
}

struct json *own_call_finish(struct running_call *running, struct command_trace *trace)
{
    struct arena *arena = &running->arena;
    int status = process_wait(running->process, GRACE_MS);
    const char *output = output_of(running);
    bool is_run = text_equal(running->tool, "run");
    const char *text = *output ? output : "(no output)";
    if (is_run && status)
        text = arena_format(arena, "%s%s[exit status %d]", output,
                            !*output || text_ends_with(output, "\n") ? "" : "\n", status);
    struct json *result = jsonrpc_tool_result(arena, text, status != 0);
    if (!is_run)
        return result;
    struct json *facts = json_put_object(arena, result, "structuredContent");
    json_put_text(arena, facts, "output", output);
    json_put_integer(arena, facts, "status", status);
    json_put(facts, "withheld", read_report(running, trace));
    return result;
}

void own_call_free(struct running_call *running)
{
    loop_watch(running->loop, &running->output, 0);
    loop_watch(running->loop, &running->report, 0);
    loop_stop_timer(running->loop, &running->killer);
    fd_close(&running->output.fd);
    fd_close(&running->report.fd);
    buffer_free(&running->head);
    buffer_free(&running->tail);
    buffer_free(&running->reported);
    arena_free(&running->arena);
    free(running);
}

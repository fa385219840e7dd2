#include "network/transfer.h"

#include "base/reset.h"
#include "network/worker.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/socket.h>

enum {
    READ_SIZE = 16 * 1024 - 1, /* with its NUL, a buffer's size */
    PIPE_SIZE = 512 * 1024,
    PIPES_MAX = 32, /* their pages count against a limit that all of the user's programs share */
    STEPS_IN_A_TURN = 16,
};

static atomic_int pipe_count;

/* For every call on a side's socket, since only the first to meet a reset is told. */
static ssize_t note_reset(struct endpoint *side, ssize_t result)
{
    int cause = result < 0 ? errno : 0;
    if (result <= 0 && cause != EAGAIN)
        side->was_reset |= reset_was_met(side->fd, cause);
    errno = cause;
    return result;
}

ssize_t transfer_receive(struct endpoint *side)
{
    ssize_t got = recv(side->fd, buffer_reserve(&side->held, READ_SIZE), READ_SIZE, 0);
    buffer_commit(&side->held, got > 0 ? (size_t)got : 0);
    return note_reset(side, got);
}

static void take_pipe(struct transfer *flow)
{
    flow->has_pipe = pipe_count++ < PIPES_MAX && pipe2(flow->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
    if (flow->has_pipe)
        fcntl(flow->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
    else
        pipe_count--;
}

void transfer_free(struct transfer *flow)
{
    buffer_free(&flow->head);
    if (!flow->has_pipe)
        return;
    close(flow->pipe[0]);
    close(flow->pipe[1]);
    pipe_count--;
}

static bool has_output(const struct transfer *flow)
{
    return flow->head.length || flow->cleared || flow->piped;
}

static bool write_some(struct transfer *flow)
{
    ssize_t sent;
    if (flow->head.length) {
        sent = send(flow->to->fd, flow->head.bytes, flow->head.length,
                    MSG_NOSIGNAL | (flow->cleared ? MSG_MORE : 0));
        buffer_consume(&flow->head, (size_t)LARGER(sent, 0));
    } else if (flow->cleared) {
        sent = send(flow->to->fd, flow->from->held.bytes, flow->cleared, MSG_NOSIGNAL);
        buffer_consume(&flow->from->held, (size_t)LARGER(sent, 0));
        flow->cleared -= (size_t)LARGER(sent, 0);
    } else {
        sent = splice(flow->pipe[0], NULL, flow->to->fd, NULL, flow->piped, SPLICE_F_NONBLOCK);
        flow->piped -= (size_t)LARGER(sent, 0);
    }
    if (note_reset(flow->to, sent) < 0 && errno != EAGAIN)
        flow->state = TRANSFER_SINK_FAILED;
    return sent > 0;
}

static bool read_some(struct transfer *flow)
{
    uint64_t opaque = http_body_opaque(&flow->body);
    if (flow->has_pipe && opaque > READ_SIZE) {
        ssize_t moved = splice(flow->from->fd, NULL, flow->pipe[1], NULL,
                               (size_t)SMALLER(opaque, (uint64_t)PIPE_SIZE), SPLICE_F_NONBLOCK);
        if (moved < 0 && errno != EINVAL && errno != ENOSYS)
            note_reset(flow->from, moved);
        if (moved > 0) {
            flow->piped = (size_t)moved;
            http_body_skip(&flow->body, flow->piped);
            return true;
        }
        /* Only recv() tells the end from urgent data, at which splice() stops for good. */
    }
    ssize_t got = transfer_receive(flow->from);
    bool has_ended = got == 0 || (got < 0 && errno != EAGAIN);
    if (got == READ_SIZE && !flow->has_pipe)
        take_pipe(flow);
    if (has_ended && flow->body.state == HTTP_BODY_ENDLESS && !flow->from->was_reset)
        flow->body.state = HTTP_BODY_DONE;
    else if (has_ended)
        flow->body.state = HTTP_BODY_BROKEN;
    else
        return got > 0;
    return true;
}

bool transfer_is_over(const struct transfer *flow)
{
    return flow->state != TRANSFER_READING && flow->state != TRANSFER_WRITING;
}

static void find_state(struct transfer *flow)
{
    if (!flow->cleared)
        flow->cleared =
            http_body_scan(&flow->body, flow->from->held.bytes, flow->from->held.length);
    if (has_output(flow))
        flow->state = TRANSFER_WRITING;
    else if (flow->body.state == HTTP_BODY_DONE)
        flow->state = TRANSFER_DONE;
    else
        flow->state =
            flow->body.state == HTTP_BODY_BROKEN ? TRANSFER_SOURCE_FAILED : TRANSFER_READING;
}

void transfer_advance(struct transfer *flow)
{
    find_state(flow);
    for (int step = 0; step < STEPS_IN_A_TURN && !transfer_is_over(flow); step++) {
        if (!(flow->state == TRANSFER_WRITING ? write_some(flow) : read_some(flow)))
            return;
        find_state(flow);
    }
}

struct pollfd transfer_awaited(const struct transfer *flow)
{
    if (!flow || transfer_is_over(flow))
        return (struct pollfd){.fd = -1};
    if (flow->state == TRANSFER_WRITING)
        return (struct pollfd){.fd = flow->to->fd, .events = POLLOUT};
    return (struct pollfd){.fd = flow->from->fd, .events = POLLIN};
}

bool transfer_advance_either(struct transfer *first, struct transfer *second, int idle_ms)
{
    struct pollfd fds[3] = {transfer_awaited(first), transfer_awaited(second)};
    if (!worker_poll(fds, 2, idle_ms))
        return false;
    if (fds[0].revents)
        transfer_advance(first);
    if (second && fds[1].revents)
        transfer_advance(second);
    return true;
}

bool transfer_finish(struct transfer *flow, struct transfer *meanwhile, int idle_ms)
{
    transfer_advance(flow);
    while (!transfer_is_over(flow))
        if (!transfer_advance_either(flow, meanwhile, idle_ms))
            return false;
    return flow->state == TRANSFER_DONE;
}

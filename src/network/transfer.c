#include "network/transfer.h"

#include "base/reset.h"
#include "formats/screen.h"
#include "network/live_connections.h"
#include "network/tls.h"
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

/* For every call on a connection's socket, since only the first to meet a reset is told. */
static ssize_t note_reset(struct connection *connection, ssize_t result)
{
    int cause = result < 0 ? errno : 0;
    if (result <= 0 && cause != EAGAIN)
        connection->was_reset |= cause == EPROTO || reset_was_met(connection->fd, cause) ||
                                 live_connections_was_cut(connection->entry);
    errno = cause;
    return result;
}

ssize_t transfer_receive(struct connection *connection)
{
    char *room = buffer_reserve(&connection->held, connection->tls ? TLS_RECORD_MAX : READ_SIZE);
    ssize_t got = connection->tls ? tls_receive(connection->tls, room)
                                  : recv(connection->fd, room, READ_SIZE, 0);
    buffer_commit(&connection->held, got > 0 ? (size_t)got : 0);
    return note_reset(connection, got);
}

static void take_pipe(struct transfer *transfer)
{
    transfer->has_pipe =
        pipe_count++ < PIPES_MAX && pipe2(transfer->pipe, O_CLOEXEC | O_NONBLOCK) == 0;
    if (transfer->has_pipe)
        fcntl(transfer->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
    else
        pipe_count--;
}

void transfer_free(struct transfer *transfer)
{
    buffer_free(&transfer->head);
    if (!transfer->has_pipe)
        return;
    close(transfer->pipe[0]);
    close(transfer->pipe[1]);
    pipe_count--;
}

static bool has_output(const struct transfer *transfer)
{
    return transfer->head.length || transfer->sendable || transfer->piped;
}

static ssize_t send_some(const struct connection *to, const char *bytes, size_t length, int flags)
{
    return to->tls ? tls_send(to->tls, bytes, length)
                   : send(to->fd, bytes, length, MSG_NOSIGNAL | flags);
}

static bool write_some(struct transfer *transfer)
{
    ssize_t sent;
    if (transfer->head.length) {
        sent = send_some(transfer->to, transfer->head.bytes, transfer->head.length,
                         transfer->sendable ? MSG_MORE : 0);
        buffer_consume(&transfer->head, (size_t)LARGER(sent, 0));
    } else if (transfer->sendable) {
        sent = send_some(transfer->to, transfer->from->held.bytes, transfer->sendable, 0);
        buffer_consume(&transfer->from->held, (size_t)LARGER(sent, 0));
        transfer->sendable -= (size_t)LARGER(sent, 0);
    } else {
        sent = splice(transfer->pipe[0], NULL, transfer->to->fd, NULL, transfer->piped,
                      SPLICE_F_NONBLOCK);
        transfer->piped -= (size_t)LARGER(sent, 0);
    }
    if (note_reset(transfer->to, sent) < 0 && errno != EAGAIN)
        transfer->state = TRANSFER_SINK_FAILED;
    return sent > 0;
}

static bool read_some(struct transfer *transfer)
{
    uint64_t opaque = http_body_opaque(&transfer->body);
    if (transfer->has_pipe && opaque > READ_SIZE) {
        ssize_t moved = splice(transfer->from->fd, NULL, transfer->pipe[1], NULL,
                               (size_t)SMALLER(opaque, (uint64_t)PIPE_SIZE), SPLICE_F_NONBLOCK);
        if (moved < 0 && errno != EINVAL && errno != ENOSYS)
            note_reset(transfer->from, moved);
        if (moved > 0) {
            transfer->piped = (size_t)moved;
            http_body_skip(&transfer->body, transfer->piped);
            return true;
        }
        /* Only recv() tells the end from urgent data, at which splice() stops for good. */
    }
    ssize_t got = transfer_receive(transfer->from);
    bool has_ended = got == 0 || (got < 0 && errno != EAGAIN);
    bool passes_unread = !transfer->from->screen && !transfer->from->tls && !transfer->to->tls;
    if (got == READ_SIZE && !transfer->has_pipe && passes_unread)
        take_pipe(transfer);
    if (has_ended && transfer->body.state == HTTP_BODY_ENDLESS && !transfer->from->was_reset)
        transfer->body.state = HTTP_BODY_DONE;
    else if (has_ended)
        transfer->body.state = HTTP_BODY_BROKEN;
    else
        return got > 0;
    return true;
}

bool transfer_is_over(const struct transfer *transfer)
{
    return transfer->state != TRANSFER_READING && transfer->state != TRANSFER_WRITING;
}

/* Moves the body's content, less its framing, through the screen and on to the head. */
static void screen_held(struct transfer *transfer)
{
    struct buffer *held = &transfer->from->held;
    struct http_body *body = &transfer->body;
    size_t used = 0;
    for (size_t taken = 1; taken && used < held->length; used += taken) {
        size_t content = (size_t)SMALLER(http_body_opaque(body), (uint64_t)(held->length - used));
        screen_put(transfer->from->screen, held->bytes + used, content);
        taken = http_body_scan(body, held->bytes + used, content ?: 1);
    }
    buffer_consume(held, used);
    if (!held->length)
        buffer_free(held); /* hundreds may wait for their clients at once */
    transfer->is_screened = body->state == HTTP_BODY_DONE;
    size_t length;
    const char *bytes = screen_take(transfer->from->screen, transfer->is_screened, &length);
    if (length && transfer->is_chunked)
        buffer_format(&transfer->head, "%zx\r\n", length);
    buffer_add(&transfer->head, bytes, length);
    if (length && transfer->is_chunked)
        buffer_add_text(&transfer->head, "\r\n");
    if (transfer->is_screened && transfer->is_chunked)
        buffer_add_text(&transfer->head, "0\r\n\r\n");
}

static void find_state(struct transfer *transfer)
{
    if (transfer->from->screen && !transfer->is_screened)
        screen_held(transfer);
    else if (!transfer->sendable)
        transfer->sendable = http_body_scan(&transfer->body, transfer->from->held.bytes,
                                            transfer->from->held.length);
    if (has_output(transfer))
        transfer->state = TRANSFER_WRITING;
    else if (transfer->body.state == HTTP_BODY_DONE)
        transfer->state = TRANSFER_DONE;
    else
        transfer->state =
            transfer->body.state == HTTP_BODY_BROKEN ? TRANSFER_SOURCE_FAILED : TRANSFER_READING;
}

void transfer_advance(struct transfer *transfer)
{
    find_state(transfer);
    for (int step = 0; step < STEPS_IN_A_TURN && !transfer_is_over(transfer); step++) {
        if (!(transfer->state == TRANSFER_WRITING ? write_some(transfer) : read_some(transfer)))
            return;
        find_state(transfer);
    }
}

struct pollfd transfer_awaited(const struct transfer *transfer)
{
    if (!transfer || transfer_is_over(transfer))
        return (struct pollfd){.fd = -1};
    if (transfer->state == TRANSFER_WRITING)
        return (struct pollfd){.fd = transfer->to->fd, .events = POLLOUT};
    return (struct pollfd){.fd = transfer->from->fd, .events = POLLIN};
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

bool transfer_finish(struct transfer *transfer, struct transfer *meanwhile, int idle_ms)
{
    transfer_advance(transfer);
    while (!transfer_is_over(transfer))
        if (!transfer_advance_either(transfer, meanwhile, idle_ms))
            return false;
    return transfer->state == TRANSFER_DONE;
}

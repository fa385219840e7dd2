#include "network/connection.h"

#include "base/clock.h"
#include "base/reset.h"
#include "formats/http.h"
#include "network/live_connections.h"
#include "network/tls.h"
#include "network/worker.h"

#include <sys/socket.h>

enum {
    SEND_TIMEOUT_MS = 30 * 1000,
    LINGER_MS = 2 * 1000,
    HALF_CLOSED_IDLE_MS = 15 * 60 * 1000,
};

enum connection_result connection_fill(struct connection *connection, struct transfer *meanwhile,
                                       int idle_ms)
{
    while (!meanwhile || meanwhile->state != TRANSFER_SOURCE_FAILED) {
        struct pollfd fds[3] = {{.fd = connection->fd, .events = POLLIN},
                                transfer_awaited(meanwhile)};
        bool was_sending = meanwhile && !transfer_is_over(meanwhile);
        if (!worker_poll(fds, 2, idle_ms))
            return CONNECTION_TIMED_OUT;
        if (was_sending && fds[1].revents)
            transfer_advance(meanwhile);
        if (fds[0].revents) {
            ssize_t got = transfer_receive(connection);
            if (got >= 0 || errno != EAGAIN)
                return got > 0 ? CONNECTION_OK : CONNECTION_ENDED;
        }
        if (was_sending && meanwhile->state != TRANSFER_SOURCE_FAILED &&
            transfer_is_over(meanwhile))
            return CONNECTION_OK;
    }
    return CONNECTION_ENDED;
}

enum connection_result connection_await(struct connection *connection, connection_measure *measure,
                                        int timeout_ms, size_t *length)
{
    uint64_t deadline = clock_ms() + (uint64_t)timeout_ms;
    while (!(*length = measure(connection->held.bytes,
                               SMALLER(connection->held.length, (size_t)HTTP_HEAD_MAX)))) {
        uint64_t now = clock_ms();
        if (connection->held.length >= HTTP_HEAD_MAX)
            return CONNECTION_TOO_LONG;
        enum connection_result result =
            now < deadline ? connection_fill(connection, NULL, (int)(deadline - now))
                           : CONNECTION_TIMED_OUT;
        if (result != CONNECTION_OK)
            return result;
    }
    return CONNECTION_OK;
}

bool connection_send(struct connection *connection, const struct buffer *bytes)
{
    struct connection nothing = {.fd = -1};
    AUTO_TRANSFER struct transfer transfer = {.from = &nothing, .to = connection};
    buffer_add(&transfer.head, bytes->bytes, bytes->length);
    return transfer_finish(&transfer, NULL, SEND_TIMEOUT_MS);
}

bool connection_is_quiet(const struct connection *connection)
{
    struct pollfd input = {.fd = connection->fd, .events = POLLIN};
    return connection->fd >= 0 && !connection->held.length && poll(&input, 1, 0) == 0;
}

static void send_end(struct connection *connection)
{
    if (connection->tls)
        tls_send_end(connection->tls);
    shutdown(connection->fd, SHUT_WR);
    connection->is_shut = true;
}

void connection_linger(struct connection *connection)
{
    if (connection->fd < 0)
        return;
    send_end(connection);
    uint64_t deadline = clock_ms() + LINGER_MS;
    while (clock_ms() < deadline && connection_fill(connection, NULL, LINGER_MS) == CONNECTION_OK)
        buffer_truncate(&connection->held, 0);
}

void connection_close(struct connection *connection)
{
    live_connections_leave(&connection->entry);
    tls_free(&connection->tls);
    fd_close(&connection->fd);
    buffer_free(&connection->held);
    connection->was_reset = connection->is_shut = false;
}

void connection_reset(struct connection *connection)
{
    for (int waited = 0; waited < RESET_PATIENCE_MS && reset_must_wait(connection->fd);
         waited += RESET_CHECK_MS)
        poll(NULL, 0, RESET_CHECK_MS);
    if (!connection->is_shut)
        reset_send(connection->fd);
    connection_close(connection);
}

static void pass_end_on(struct transfer *transfer)
{
    if (transfer->state == TRANSFER_DONE && !transfer->to->is_shut)
        send_end(transfer->to);
}

/* Whether both directions came to their end. */
static bool pass_both_ways(struct transfer *out, struct transfer *in)
{
    transfer_advance(out);
    transfer_advance(in);
    for (;;) {
        pass_end_on(out);
        pass_end_on(in);
        if (out->state == TRANSFER_SOURCE_FAILED || in->state == TRANSFER_SOURCE_FAILED)
            return false;
        /* When the sandbox ends, what it has sent is still delivered, up to its end of input,
         * which is sure to come. Nothing else is. */
        bool stopping = worker_is_stopping();
        if (transfer_is_over(out) && (stopping || transfer_is_over(in)))
            return out->state == TRANSFER_DONE && (stopping || in->state == TRANSFER_DONE);
        int idle_ms =
            transfer_is_over(out) || transfer_is_over(in) ? HALF_CLOSED_IDLE_MS : WORKER_NO_TIMEOUT;
        if (out->from->was_reset || in->from->was_reset)
            idle_ms = RESET_PATIENCE_MS;
        if (!transfer_advance_either(out, stopping ? NULL : in, idle_ms) && !worker_is_stopping())
            return false;
    }
}

void connection_join(struct connection *inside, struct connection *outside)
{
    AUTO_TRANSFER struct transfer out = {
        .from = inside, .to = outside, .body.state = HTTP_BODY_ENDLESS};
    AUTO_TRANSFER struct transfer in = {
        .from = outside, .to = inside, .body.state = HTTP_BODY_ENDLESS};
    if (pass_both_ways(&out, &in))
        return;
    connection_reset(inside);
    connection_reset(outside);
}

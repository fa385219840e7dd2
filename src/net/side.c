#include "net/side.h"

#include "net/http.h"
#include "net/worker.h"
#include "util/clock.h"
#include "util/reset.h"

#include <sys/socket.h>

enum {
    SEND_TIMEOUT_MS = 30 * 1000,
    LINGER_MS = 2 * 1000,
    HALF_CLOSED_IDLE_MS = 15 * 60 * 1000,
};

enum side_result side_fill(struct side *side, struct flow *meanwhile, int idle_ms)
{
    while (!meanwhile || meanwhile->state != FLOW_SOURCE_FAILED) {
        struct pollfd fds[3] = {{.fd = side->fd, .events = POLLIN}, flow_awaited(meanwhile)};
        bool was_sending = meanwhile && !flow_is_over(meanwhile);
        if (!worker_poll(fds, 2, idle_ms))
            return SIDE_TIMED_OUT;
        if (was_sending && fds[1].revents)
            flow_advance(meanwhile);
        if (fds[0].revents) {
            ssize_t got = flow_receive(side);
            if (got >= 0 || errno != EAGAIN)
                return got > 0 ? SIDE_OK : SIDE_ENDED;
        }
        if (was_sending && meanwhile->state != FLOW_SOURCE_FAILED && flow_is_over(meanwhile))
            return SIDE_OK;
    }
    return SIDE_ENDED;
}

enum side_result side_await(struct side *side, side_measure *measure, int timeout_ms,
                            size_t *length)
{
    uint64_t deadline = clock_ms() + (uint64_t)timeout_ms;
    while (
        !(*length = measure(side->held.bytes, SMALLER(side->held.length, (size_t)HTTP_HEAD_MAX)))) {
        uint64_t now = clock_ms();
        if (side->held.length >= HTTP_HEAD_MAX)
            return SIDE_TOO_LONG;
        enum side_result result =
            now < deadline ? side_fill(side, NULL, (int)(deadline - now)) : SIDE_TIMED_OUT;
        if (result != SIDE_OK)
            return result;
    }
    return SIDE_OK;
}

bool side_send(struct side *side, const struct buffer *bytes)
{
    struct side nothing = {.fd = -1};
    AUTO_FLOW struct flow flow = {.from = &nothing, .to = side};
    buffer_add(&flow.head, bytes->bytes, bytes->length);
    return flow_finish(&flow, NULL, SEND_TIMEOUT_MS);
}

bool side_is_quiet(const struct side *side)
{
    struct pollfd input = {.fd = side->fd, .events = POLLIN};
    return side->fd >= 0 && !side->held.length && poll(&input, 1, 0) == 0;
}

void side_linger(struct side *side)
{
    if (side->fd < 0)
        return;
    shutdown(side->fd, SHUT_WR);
    uint64_t deadline = clock_ms() + LINGER_MS;
    while (clock_ms() < deadline && side_fill(side, NULL, LINGER_MS) == SIDE_OK)
        buffer_truncate(&side->held, 0);
}

void side_close(struct side *side)
{
    fd_close(&side->fd);
    buffer_free(&side->held);
    side->was_reset = side->is_shut = false;
}

void side_reset(struct side *side)
{
    for (int waited = 0; waited < RESET_PATIENCE_MS && reset_must_wait(side->fd);
         waited += RESET_CHECK_MS)
        poll(NULL, 0, RESET_CHECK_MS);
    if (!side->is_shut)
        reset_send(side->fd);
    side_close(side);
}

static void pass_end_on(struct flow *flow)
{
    if (flow->state != FLOW_DONE || flow->to->is_shut)
        return;
    shutdown(flow->to->fd, SHUT_WR);
    flow->to->is_shut = true;
}

/* Whether both directions came to their end. */
static bool pass_both_ways(struct flow *out, struct flow *in)
{
    flow_advance(out);
    flow_advance(in);
    for (;;) {
        pass_end_on(out);
        pass_end_on(in);
        if (out->state == FLOW_SOURCE_FAILED || in->state == FLOW_SOURCE_FAILED)
            return false;
        /* When the sandbox ends, what it has sent is still delivered, up to its end of input,
         * which is sure to come. Nothing else is. */
        bool stopping = worker_is_stopping();
        if (flow_is_over(out) && (stopping || flow_is_over(in)))
            return out->state == FLOW_DONE && (stopping || in->state == FLOW_DONE);
        int idle_ms =
            flow_is_over(out) || flow_is_over(in) ? HALF_CLOSED_IDLE_MS : WORKER_NO_TIMEOUT;
        if (out->from->was_reset || in->from->was_reset)
            idle_ms = RESET_PATIENCE_MS;
        if (!flow_advance_either(out, stopping ? NULL : in, idle_ms) && !worker_is_stopping())
            return false;
    }
}

void side_join(struct side *inside, struct side *outside)
{
    AUTO_FLOW struct flow out = {.from = inside, .to = outside, .body.state = BODY_ENDLESS};
    AUTO_FLOW struct flow in = {.from = outside, .to = inside, .body.state = BODY_ENDLESS};
    if (pass_both_ways(&out, &in))
        return;
    side_reset(inside);
    side_reset(outside);
}

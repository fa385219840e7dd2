#include "front/mcp/mcp_stream.h"

#include <fcntl.h>
#include <poll.h>
#include <string.h>

enum { READ_STEP = 65536, KEPT_BYTES = 4 * READ_STEP, PATIENCE_MS = 10000 };

static void deliver(struct mcp_stream *stream, char *line, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    size_t mark = line && length >= 3 && !memcmp(line, "\xef\xbb\xbf", 3) ? 3 : 0;
    if (line && strspn(line + mark, " \t\r") >= length - mark)
        return;
    struct jsonrpc message = jsonrpc_read(
        &arena, line && length <= JSONRPC_MAX_BYTES ? line + mark : NULL, length - mark);
    stream->receive(stream->context, &arena, &message);
}

static void on_input(void *context, UNUSED unsigned events)
{
    struct mcp_stream *stream = context;
    struct buffer *held = &stream->incoming;
    size_t scanned = held->length;
    ssize_t got = read(stream->input.fd, buffer_reserve(held, READ_STEP), READ_STEP);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    buffer_commit(held, got > 0 ? (size_t)got : 0);
    if (got <= 0)
        buffer_add_char(held, '\n');
    size_t start = 0;
    for (char *end; (end = memchr(held->bytes + scanned, '\n', held->length - scanned));) {
        if (!stream->skips)
            deliver(stream, held->bytes + start, (size_t)(end - held->bytes) - start);
        stream->skips = false;
        start = scanned = (size_t)(end - held->bytes) + 1;
    }
    if (!stream->skips && held->length - start > JSONRPC_MAX_BYTES) {
        deliver(stream, NULL, 0);
        stream->skips = true;
    }
    if (start || stream->skips)
        buffer_consume(held, stream->skips ? held->length : start);
    if (!held->length && held->capacity > KEPT_BYTES)
        buffer_free(held);
    stream->has_ended = got <= 0;
}

static void send_some(struct mcp_stream *stream)
{
    struct buffer *out = &stream->outgoing;
    ssize_t sent =
        stream->is_broken || !out->length
            ? 0
            : write(stream->output.fd, out->bytes + stream->sent, out->length - stream->sent);
    stream->is_broken |= sent < 0 && errno != EAGAIN && errno != EINTR;
    stream->sent = stream->is_broken ? out->length : stream->sent + (size_t)LARGER(sent, 0L);
    if (stream->sent && stream->sent >= out->length / 2) {
        buffer_consume(out, stream->sent);
        stream->sent = 0;
    }
    if (!out->length && out->capacity > KEPT_BYTES)
        buffer_free(out);
}

static void on_output(void *context, unsigned events)
{
    struct mcp_stream *stream = context;
    stream->is_broken |= (events & LOOP_HANGUP) != 0;
}

static int without_waiting(int fd)
{
    if (!isatty(fd))
        fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
    return fd;
}

void mcp_stream_start(struct mcp_stream *stream, struct loop *loop, int input, int output)
{
    stream->loop = loop;
    stream->input = (struct watch){without_waiting(input), on_input, stream, 0, 0};
    stream->output = (struct watch){without_waiting(output), on_output, stream, 0, 0};
}

void mcp_stream_forward(struct mcp_stream *stream, const struct jsonrpc *message)
{
    buffer_add(&stream->outgoing, message->bytes, message->length);
    buffer_add_char(&stream->outgoing, '\n');
    send_some(stream);
}

void mcp_stream_prepare(struct mcp_stream *stream, bool reads)
{
    send_some(stream);
    loop_watch(stream->loop, &stream->input, reads && !stream->has_ended ? LOOP_READ : 0);
    loop_watch(stream->loop, &stream->output,
               stream->is_broken ? 0 : LOOP_HANGUP | (stream->outgoing.length ? LOOP_WRITE : 0));
}

void mcp_stream_close_output(struct mcp_stream *stream)
{
    loop_watch(stream->loop, &stream->output, 0);
    fd_close(&stream->output.fd);
    stream->is_broken = true;
}

void mcp_stream_finish(struct mcp_stream *stream)
{
    struct pollfd output = {.fd = stream->output.fd, .events = POLLOUT};
    while (stream->outgoing.length && (stream->is_broken || poll(&output, 1, PATIENCE_MS) > 0))
        send_some(stream);
    loop_watch(stream->loop, &stream->input, 0);
    mcp_stream_close_output(stream);
    buffer_free(&stream->incoming);
    buffer_free(&stream->outgoing);
}

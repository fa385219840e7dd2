#include "protocol/outbox.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { KEPT_CAPACITY = 1024 * 1024 };

struct attachment {
    struct attachment *next;
    size_t offset; /* of the frame that it goes with */
    size_t count;
    int fds[MESSAGE_MAX_DESCRIPTORS];
};

static void drop_attachment(struct outbox *outbox)
{
    struct attachment *attachment = outbox->first;
    outbox->first = attachment->next;
    for (size_t i = 0; i < attachment->count; i++)
        close(attachment->fds[i]);
    free(attachment);
}

static ssize_t send_attached(int fd, struct iovec data, const struct attachment *attachment)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof attachment->fds)];
    } control = {.bytes = {0}};
    size_t size = attachment->count * sizeof(int);
    control.header.cmsg_len = CMSG_LEN(size);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), attachment->fds, size);
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(size)};
    return sendmsg(fd, &message, MSG_NOSIGNAL);
}

/* Writes up to the next frame that has descriptors, which must start a call of its own. */
static ssize_t write_some(struct outbox *outbox)
{
    struct attachment *due =
        outbox->first && outbox->first->offset == outbox->written ? outbox->first : NULL;
    struct attachment *later = due ? due->next : outbox->first;
    struct iovec data = {outbox->bytes.bytes + outbox->written,
                         (later ? later->offset : outbox->bytes.length) - outbox->written};
    if (!due)
        return write(outbox->watch.fd, data.iov_base, data.iov_len);
    ssize_t sent = send_attached(outbox->watch.fd, data, due);
    if (sent > 0)
        drop_attachment(outbox);
    return sent;
}

static void forget_written(struct outbox *outbox)
{
    if (outbox->written < outbox_backlog(outbox))
        return;
    for (struct attachment *each = outbox->first; each; each = each->next)
        each->offset -= outbox->written;
    buffer_consume(&outbox->bytes, outbox->written);
    outbox->written = 0;
    if (!outbox->bytes.length && outbox->bytes.capacity > KEPT_CAPACITY)
        buffer_free(&outbox->bytes);
}

static void discard(struct outbox *outbox)
{
    while (outbox->first)
        drop_attachment(outbox);
    outbox->written = outbox->bytes.length;
}

void outbox_flush(struct outbox *outbox)
{
    while (!outbox->broken && outbox_backlog(outbox)) {
        ssize_t written = write_some(outbox);
        if (written < 0 && (errno == EAGAIN || errno == EINTR))
            break;
        outbox->broken = written <= 0;
        outbox->written += written > 0 ? (size_t)written : 0;
    }
    if (outbox->broken) {
        discard(outbox);
        shutdown(outbox->watch.fd, SHUT_WR);
    }
    forget_written(outbox);
}

static void on_writable(void *context, UNUSED unsigned events)
{
    struct outbox *outbox = context;
    outbox_flush(outbox);
    if (outbox_backlog(outbox))
        return;
    loop_watch(outbox->loop, &outbox->watch, 0);
    outbox->emptied(outbox->context);
}

void outbox_start(struct outbox *outbox, struct loop *loop, int fd)
{
    outbox->loop = loop;
    outbox->watch = (struct watch){.fd = fd, .ready = on_writable, .context = outbox};
}

void outbox_stop(struct outbox *outbox)
{
    outbox_flush(outbox);
    discard(outbox);
    loop_watch(outbox->loop, &outbox->watch, 0);
    buffer_free(&outbox->bytes);
}

void outbox_attach(struct outbox *outbox, const int *fds, size_t count)
{
    struct attachment *attachment = memory_new(sizeof *attachment);
    attachment->offset = outbox->bytes.length;
    attachment->count = count;
    memcpy(attachment->fds, fds, count * sizeof *fds);
    *(outbox->first ? &outbox->last->next : &outbox->first) = attachment;
    outbox->last = attachment;
}

char *outbox_reserve(struct outbox *outbox, size_t size)
{
    return buffer_reserve(&outbox->bytes, FRAME_HEADER_SIZE + size) + FRAME_HEADER_SIZE;
}

/* Writing waits for the loop's next turn, so that one turn's frames cross an engine together. */
void outbox_commit(struct outbox *outbox, const struct frame *frame)
{
    frame_write_header(frame, outbox->bytes.bytes + outbox->bytes.length);
    buffer_commit(&outbox->bytes, FRAME_HEADER_SIZE + frame->length);
    loop_watch(outbox->loop, &outbox->watch, LOOP_WRITE);
}

void outbox_add(struct outbox *outbox, const struct frame *frame, const void *payload)
{
    char *room = outbox_reserve(outbox, frame->length);
    if (payload)
        memcpy(room, payload, frame->length);
    outbox_commit(outbox, frame);
}

size_t outbox_backlog(const struct outbox *outbox)
{
    return outbox->bytes.length - outbox->written;
}

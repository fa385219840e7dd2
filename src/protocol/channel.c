#include "protocol/channel.h"

#include "protocol/tunnel.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    SMALL_READ = 16 * 1024,
    LARGE_READ = 256 * 1024,
    KEPT_CAPACITY = 1024 * 1024,
    /* A peer that sends without reading would otherwise pile up our answers. */
    MAX_BACKLOG = 8 * FRAME_MAX_PAYLOAD,
};

struct channel {
    struct loop *loop;
    struct link link;
    struct watch input;
    struct buffer inbox;
    int received[2 * MESSAGE_MAX_DESCRIPTORS]; /* descriptors whose frame is not whole yet */
    size_t received_count;
    struct outbox outbox;
    struct tunnels tunnels;
    struct {
        channel_handler *call;
        void *context;
    } handlers[MESSAGE_TYPE_COUNT];
    channel_ended *ended;
    void *ended_context;
    bool dispatching;
    bool freed;
};

static bool is_stream(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static bool keep_received(struct channel *channel, const struct cmsghdr *header)
{
    bool valid = true;
    for (size_t at = CMSG_LEN(0); at + sizeof(int) <= header->cmsg_len; at += sizeof(int)) {
        int fd;
        memcpy(&fd, (const char *)header + at, sizeof fd);
        valid = valid && channel->received_count < COUNT_OF(channel->received) && is_stream(fd);
        if (valid)
            channel->received[channel->received_count++] = fd;
        else
            close(fd);
    }
    return valid;
}

static ssize_t receive(struct channel *channel, struct iovec data)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(MESSAGE_MAX_DESCRIPTORS * sizeof(int))];
    } control;
    struct msghdr message = {.msg_iov = &data,
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t got = recvmsg(channel->link.input, &message, MSG_CMSG_CLOEXEC);
    if (got <= 0)
        return got;
    const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
    bool valid = !header || header->cmsg_type != SCM_RIGHTS || keep_received(channel, header);
    if (valid && !(message.msg_flags & MSG_CTRUNC))
        return got;
    errno = EPROTO;
    return -1;
}

static ssize_t read_link(struct channel *channel)
{
    const struct link *link = &channel->link;
    size_t size = link->passes_descriptors ? SMALL_READ : LARGE_READ;
    char *room = buffer_reserve(&channel->inbox, size);
    if (link->passes_descriptors)
        return receive(channel, (struct iovec){room, size});
    return link->read ? link->read(link->context, room, size) : read(link->input, room, size);
}

static bool collect_descriptors(struct channel *channel, const struct frame *frame,
                                struct message *message)
{
    for (enum descriptor_use use; (use = frame_use(frame, message->descriptor_count));) {
        struct descriptor descriptor = {.use = use};
        if (!channel->link.passes_descriptors) {
            descriptor = tunnel_accept(&channel->tunnels, use);
        } else if (channel->received_count) {
            descriptor.fd = channel->received[0];
            memmove(channel->received, channel->received + 1,
                    --channel->received_count * sizeof(int));
        } else {
            return false;
        }
        message->descriptors[message->descriptor_count++] = descriptor;
    }
    return true;
}

static bool deliver(struct channel *channel, const struct frame *frame, const char *payload)
{
    if (frame->type >= FRAME_DATA)
        return tunnel_receive(&channel->tunnels, frame, payload);
    struct message message = {
        .type = (enum message_type)frame->type,
        .id = frame->id,
        .payload = {.next = (const unsigned char *)payload, .left = frame->length}};
    channel_handler *call = channel->handlers[frame->type].call;
    bool valid = call && collect_descriptors(channel, frame, &message) &&
                 call(channel->handlers[frame->type].context, &message);
    for (size_t i = 0; i < message.descriptor_count; i++)
        fd_close(&message.descriptors[i].fd);
    return valid;
}

/* Returns the fault, if there is one. */
static const char *deliver_all(struct channel *channel)
{
    struct buffer *inbox = &channel->inbox;
    size_t at = 0;
    while (!channel->freed) {
        struct frame frame;
        enum frame_state state = frame_read(inbox->bytes + at, inbox->length - at, &frame);
        if (state == FRAME_PARTIAL)
            break;
        if (state == FRAME_MALFORMED)
            return "it sent bytes that are no frame";
        if (!deliver(channel, &frame, inbox->bytes + at + FRAME_HEADER_SIZE))
            return "it sent a frame that breaks the protocol";
        at += FRAME_HEADER_SIZE + frame.length;
    }
    buffer_consume(inbox, at);
    if (!inbox->length && inbox->capacity > KEPT_CAPACITY)
        buffer_free(inbox);
    return !channel->freed && channel_backlog(channel) > MAX_BACKLOG ? "it stopped reading" : NULL;
}

static void end(struct channel *channel, const char *fault)
{
    loop_watch(channel->loop, &channel->input, 0);
    tunnel_close_all(&channel->tunnels);
    if (channel->ended)
        channel->ended(channel->ended_context, fault);
}

static void release(struct channel *channel)
{
    buffer_free(&channel->inbox);
    free(channel);
}

static void on_readable(void *context, UNUSED unsigned events)
{
    struct channel *channel = context;
    ssize_t got = read_link(channel);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0) {
        end(channel, got == 0 || errno == ECONNRESET ? NULL : strerror(errno));
        return;
    }
    buffer_commit(&channel->inbox, (size_t)got);
    channel->dispatching = true;
    const char *fault = deliver_all(channel);
    channel->dispatching = false;
    if (channel->freed)
        release(channel);
    else if (fault)
        end(channel, fault);
}

static void on_outbox_emptied(void *tunnels)
{
    tunnel_resume_all(tunnels);
}

struct channel *channel_new(struct loop *loop, const struct link *link)
{
    struct channel *channel = memory_new(sizeof *channel);
    channel->loop = loop;
    channel->link = *link;
    fcntl(link->input, F_SETFL, O_NONBLOCK);
    if (link->output != link->input)
        fcntl(link->output, F_SETFL, O_NONBLOCK);
    outbox_start(&channel->outbox, loop, link->output);
    channel->outbox.emptied = on_outbox_emptied;
    channel->outbox.context = &channel->tunnels;
    channel->tunnels.outbox = &channel->outbox;
    channel->tunnels.make_pipe = link->make_pipe;
    channel->input = (struct watch){.fd = link->input, .ready = on_readable, .context = channel};
    loop_watch(loop, &channel->input, LOOP_READ);
    return channel;
}

void channel_free(struct channel *channel)
{
    loop_watch(channel->loop, &channel->input, 0);
    tunnel_close_all(&channel->tunnels);
    outbox_stop(&channel->outbox);
    for (size_t i = 0; i < channel->received_count; i++)
        close(channel->received[i]);
    if (channel->link.output != channel->link.input)
        close(channel->link.output);
    close(channel->link.input);
    channel->freed = true;
    if (!channel->dispatching)
        release(channel);
}

void channel_on(struct channel *channel, enum message_type type, channel_handler *handler,
                void *context)
{
    channel->handlers[type].call = handler;
    channel->handlers[type].context = context;
}

void channel_on_end(struct channel *channel, channel_ended *ended, void *context)
{
    channel->ended = ended;
    channel->ended_context = context;
}

void channel_send_descriptors(struct channel *channel, enum message_type type, uint32_t id,
                              const struct buffer *payload, const struct descriptor *descriptors,
                              size_t count)
{
    struct frame frame = {
        .type = (uint8_t)type, .id = id, .length = payload ? (uint32_t)payload->length : 0};
    int fds[MESSAGE_MAX_DESCRIPTORS] = {0};
    for (size_t i = 0; i < count; i++) {
        frame.uses |= (uint32_t)descriptors[i].use << (2 * i);
        fds[i] = descriptors[i].fd;
        if (!channel->link.passes_descriptors)
            tunnel_open(&channel->tunnels, &descriptors[i]);
    }
    if (count && channel->link.passes_descriptors)
        outbox_attach(&channel->outbox, fds, count);
    outbox_add(&channel->outbox, &frame, payload ? payload->bytes : NULL);
}

void channel_send(struct channel *channel, enum message_type type, uint32_t id,
                  const struct buffer *payload)
{
    channel_send_descriptors(channel, type, id, payload, NULL, 0);
}

void channel_send_text(struct channel *channel, enum message_type type, uint32_t id,
                       const char *text)
{
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_text(&payload, text);
    channel_send(channel, type, id, &payload);
}

void channel_flush(struct channel *channel)
{
    outbox_flush(&channel->outbox);
}

size_t channel_backlog(const struct channel *channel)
{
    return outbox_backlog(&channel->outbox);
}

uint64_t channel_tunnel_total(const struct channel *channel, uint32_t tunnel)
{
    return tunnel ? tunnel_total(&channel->tunnels, tunnel) : 0;
}

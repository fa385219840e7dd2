#include "protocol/tunnel.h"

#include "base/reset.h"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

enum {
    WINDOW = 512 * 1024,
    CHUNK = 128 * 1024,
    MAX_BACKLOG = 256 * 1024,
    MAX_TUNNELS = 4096,
    BULK = 4 * 1024 * 1024,
};

struct tunnel {
    struct tunnel *next;
    struct tunnels *owner;
    struct watch watch;
    uint32_t id;
    uint64_t moved; /* both ways */
    /* From the descriptor to the link. */
    bool reading;
    uint64_t sent;
    uint32_t credit;
    /* From the link to the descriptor. */
    bool writing;
    bool end_received;
    struct buffer pending;
    uint32_t uncredited;
    /* Of a socket. */
    bool is_socket;
    bool met_reset;      /* the other side hears of it after the last data */
    bool reset_received; /* it is passed on once the peer has the last data */
    unsigned reset_waited_ms;
    struct timer reset_check;
};

static struct tunnel *find(const struct tunnels *tunnels, uint32_t id)
{
    struct tunnel *tunnel = tunnels->first;
    while (tunnel && tunnel->id != id)
        tunnel = tunnel->next;
    return tunnel;
}

static void destroy(struct tunnels *tunnels, struct tunnel *tunnel)
{
    struct tunnel **link = &tunnels->first;
    while (*link != tunnel)
        link = &(*link)->next;
    *link = tunnel->next;
    tunnels->count--;
    loop_watch(tunnels->outbox->loop, &tunnel->watch, 0);
    loop_stop_timer(tunnels->outbox->loop, &tunnel->reset_check);
    if (tunnel->is_socket && tunnel->writing)
        reset_send(tunnel->watch.fd); /* its stream is not whole */
    fd_close(&tunnel->watch.fd);
    buffer_free(&tunnel->pending);
    free(tunnel);
}

static void tell(struct tunnels *tunnels, uint8_t type, uint32_t id)
{
    outbox_add(tunnels->outbox, &(struct frame){.type = type, .id = id}, NULL);
}

static void reset_when_taken(void *context)
{
    struct tunnel *tunnel = context;
    tunnel->reset_waited_ms += RESET_CHECK_MS;
    if (reset_must_wait(tunnel->watch.fd) && tunnel->reset_waited_ms < RESET_PATIENCE_MS) {
        loop_start_timer(tunnel->owner->outbox->loop, &tunnel->reset_check, RESET_CHECK_MS);
        return;
    }
    tell(tunnel->owner, FRAME_END, tunnel->id);
    destroy(tunnel->owner, tunnel);
}

/* Waits for whatever the tunnel can do next, or ends it. */
static void settle(struct tunnel *tunnel)
{
    struct outbox *outbox = tunnel->owner->outbox;
    if (tunnel->reset_received && !tunnel->pending.length) {
        loop_watch(outbox->loop, &tunnel->watch, 0);
        if (!tunnel->reset_check.running)
            reset_when_taken(tunnel);
        return;
    }
    if (tunnel->writing && tunnel->end_received && !tunnel->pending.length) {
        tunnel->writing = false;
        shutdown(tunnel->watch.fd, SHUT_WR);
    }
    if (!tunnel->reading && !tunnel->writing) {
        destroy(tunnel->owner, tunnel);
        return;
    }
    unsigned events = 0;
    if (tunnel->reading && tunnel->credit && outbox_backlog(outbox) < MAX_BACKLOG)
        events |= LOOP_READ;
    if (tunnel->writing)
        events |= tunnel->pending.length ? LOOP_WRITE : LOOP_HANGUP;
    loop_watch(outbox->loop, &tunnel->watch, events);
}

/* Once a stream proves to be bulk, its pipe takes a whole window, and little waits in `pending`. */
static void count_moved(struct tunnel *tunnel, size_t length)
{
    if (tunnel->moved < BULK && tunnel->moved + length >= BULK)
        fcntl(tunnel->watch.fd, F_SETPIPE_SZ, 2 * WINDOW);
    tunnel->moved += length;
}

static void refuse(struct tunnel *tunnel)
{
    tunnel->writing = false;
    buffer_free(&tunnel->pending);
    tell(tunnel->owner, FRAME_REFUSE, tunnel->id);
}

static void note_reset(struct tunnel *tunnel, int cause)
{
    tunnel->met_reset |= tunnel->is_socket && reset_was_met(tunnel->watch.fd, cause);
}

static void read_some(struct tunnel *tunnel)
{
    struct outbox *outbox = tunnel->owner->outbox;
    if (outbox_backlog(outbox) >= MAX_BACKLOG)
        return;
    size_t size = SMALLER(tunnel->credit, (uint32_t)CHUNK);
    ssize_t got = read(tunnel->watch.fd, outbox_reserve(outbox, size), size);
    if (got > 0) {
        struct frame frame = {.type = FRAME_DATA, .id = tunnel->id, .length = (uint32_t)got};
        outbox_commit(outbox, &frame);
        tunnel->credit -= frame.length;
        tunnel->sent += frame.length;
        count_moved(tunnel, frame.length);
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        tunnel->reading = false;
        note_reset(tunnel, got ? errno : 0);
        tell(tunnel->owner, tunnel->met_reset ? FRAME_RESET : FRAME_END, tunnel->id);
    }
}

/* Returns how much was written. */
static size_t write_some(struct tunnel *tunnel, const char *bytes, size_t length)
{
    ssize_t written = write(tunnel->watch.fd, bytes, length);
    if (written < 0) {
        if (errno != EAGAIN && errno != EINTR) {
            note_reset(tunnel, errno);
            refuse(tunnel);
        }
        return 0;
    }
    count_moved(tunnel, (size_t)written);
    tunnel->uncredited += (uint32_t)written;
    if (tunnel->uncredited >= WINDOW / 4) {
        uint32_t credit = htole32(tunnel->uncredited);
        struct frame frame = {.type = FRAME_CREDIT, .id = tunnel->id, .length = sizeof credit};
        outbox_add(tunnel->owner->outbox, &frame, &credit);
        tunnel->uncredited = 0;
    }
    return (size_t)written;
}

static void on_ready(void *context, unsigned events)
{
    struct tunnel *tunnel = context;
    struct buffer *pending = &tunnel->pending;
    if (events & LOOP_WRITE) {
        buffer_consume(pending, write_some(tunnel, pending->bytes, pending->length));
        if (!pending->length)
            buffer_free(pending);
    }
    if (events & LOOP_HANGUP)
        refuse(tunnel);
    if (events & LOOP_READ)
        read_some(tunnel);
    settle(tunnel);
}

static void add(struct tunnels *tunnels, uint32_t id, int fd, bool reading, bool writing)
{
    struct tunnel *tunnel = memory_new(sizeof *tunnel);
    *tunnel = (struct tunnel){.next = tunnels->first,
                              .owner = tunnels,
                              .watch = {.fd = fd, .ready = on_ready, .context = tunnel},
                              .id = id,
                              .reading = reading,
                              .credit = WINDOW,
                              .writing = writing,
                              .is_socket = reading && writing,
                              .reset_check = {.expired = reset_when_taken, .context = tunnel}};
    tunnels->first = tunnel;
    tunnels->count++;
    fcntl(fd, F_SETFL, O_NONBLOCK);
    settle(tunnel);
}

void tunnel_open(struct tunnels *tunnels, const struct descriptor *descriptor)
{
    add(tunnels, ++tunnels->sent << 1 | 1, descriptor->fd, descriptor->use & USE_READ,
        descriptor->use & USE_WRITE);
}

static bool make_ends(const struct tunnels *tunnels, enum descriptor_use use, int ends[2])
{
    if (use == USE_SOCKET)
        return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
    return tunnels->make_pipe ? tunnels->make_pipe(ends) : pipe2(ends, O_CLOEXEC) == 0;
}

struct descriptor tunnel_accept(struct tunnels *tunnels, enum descriptor_use use)
{
    struct descriptor stand_in = {.fd = -1, .use = use, .tunnel = ++tunnels->received << 1};
    int ends[2];
    if (tunnels->count >= MAX_TUNNELS || !make_ends(tunnels, use, ends)) {
        tell(tunnels, FRAME_REFUSE, stand_in.tunnel);
        tell(tunnels, FRAME_END, stand_in.tunnel);
        return stand_in;
    }
    stand_in.fd = ends[use == USE_WRITE];
    add(tunnels, stand_in.tunnel, ends[use != USE_WRITE], use & USE_WRITE, use & USE_READ);
    return stand_in;
}

static bool take_data(struct tunnel *tunnel, const char *bytes, size_t length)
{
    if (tunnel->end_received || tunnel->pending.length + length > WINDOW)
        return false;
    size_t written = 0;
    if (tunnel->writing && !tunnel->pending.length)
        written = write_some(tunnel, bytes, length);
    if (tunnel->writing && written < length)
        buffer_add(&tunnel->pending, bytes + written, length - written);
    return true;
}

static bool take_credit(struct tunnel *tunnel, const char *payload, size_t length)
{
    struct wire wire = {.next = (const unsigned char *)payload, .left = length};
    uint32_t credit = wire_get_u32(&wire);
    if (!wire_is_whole(&wire) || credit > WINDOW - tunnel->credit)
        return false;
    tunnel->credit += credit;
    return true;
}

bool tunnel_receive(struct tunnels *tunnels, const struct frame *frame, const char *payload)
{
    struct tunnel *tunnel = find(tunnels, frame->id ^ 1);
    if (!tunnel)
        return true; /* it ended here while the frame was on its way */
    bool valid = true;
    if (frame->type == FRAME_DATA)
        valid = take_data(tunnel, payload, frame->length);
    else if (frame->type == FRAME_CREDIT)
        valid = take_credit(tunnel, payload, frame->length);
    else if (frame->type == FRAME_END)
        tunnel->end_received = true;
    else if (frame->type == FRAME_RESET)
        tunnel->end_received = tunnel->reset_received = true;
    else
        tunnel->reading = false;
    settle(tunnel);
    return valid;
}

void tunnel_resume_all(struct tunnels *tunnels)
{
    for (struct tunnel *tunnel = tunnels->first, *next; tunnel; tunnel = next) {
        next = tunnel->next;
        settle(tunnel);
    }
}

void tunnel_close_all(struct tunnels *tunnels)
{
    while (tunnels->first)
        destroy(tunnels, tunnels->first);
}

uint64_t tunnel_total(const struct tunnels *tunnels, uint32_t id)
{
    const struct tunnel *tunnel = find(tunnels, id);
    if (!tunnel)
        return UINT64_MAX;
    if (!tunnel->reading)
        return tunnel->is_socket ? tunnel->sent : tunnel->moved;
    int unread = 0;
    struct pollfd writers = {.fd = tunnel->watch.fd};
    if (poll(&writers, 1, 0) != 0 || ioctl(tunnel->watch.fd, FIONREAD, &unread) < 0)
        return UINT64_MAX;
    return tunnel->sent + (uint64_t)unread;
}

#include "protocol/pump.h"

#include "base/memory.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    CHUNK = 64 * 1024,
    WIDE_PIPE = 1024 * 1024,
    BULK = 4 * WIDE_PIPE,
    TERMINAL_BACKLOG = 128 * 1024, /* more than a terminal can hold */
};

enum step { STEP_MOVED, STEP_DRY, STEP_FULL, STEP_OVER };

static bool would_block(void)
{
    return errno == EAGAIN || errno == EINTR;
}

/* An error message comes by itself, and not in a full pipe. */
static bool is_observed(const struct pump *pump, size_t waiting)
{
    return pump->observe && (pump->taken < BULK || waiting < CHUNK / 2);
}

static enum step write_held(struct pump *pump)
{
    const char *bytes = pump->bytes + pump->start;
    size_t length = pump->end - pump->start;
    ssize_t written = pump->sink_is_socket
                          ? send(pump->sink.fd, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL)
                          : write(pump->sink.fd, bytes, length);
    if (written < 0 && !would_block()) {
        pump->write_error = errno;
        return STEP_OVER;
    }
    if (written > 0 && pump->observe)
        pump->observe(pump->observer, is_observed(pump, pump->end) ? bytes : NULL, (size_t)written);
    pump->start += written > 0 ? (size_t)written : 0;
    return pump->start < pump->end ? STEP_FULL : STEP_MOVED;
}

static enum step copy_some(struct pump *pump)
{
    if (!pump->bytes)
        pump->bytes = memory_resize(NULL, CHUNK);
    ssize_t got = read(pump->source.fd, pump->bytes, CHUNK);
    if (got < 0 && would_block())
        return STEP_DRY;
    if (got <= 0) {
        pump->read_error = got < 0 ? errno : 0;
        return STEP_OVER;
    }
    pump->taken += (uint64_t)got;
    pump->start = 0;
    pump->end = pump->filter ? pump->filter(pump->context, pump->bytes, (size_t)got) : (size_t)got;
    return pump->end ? write_held(pump) : STEP_MOVED;
}

/* As splice(), by way of tee(), which leaves the bytes for us to read. */
static ssize_t splice_observed(struct pump *pump)
{
    ssize_t moved = tee(pump->source.fd, pump->sink.fd, CHUNK, SPLICE_F_NONBLOCK);
    if (moved <= 0)
        return moved;
    if (!pump->bytes)
        pump->bytes = memory_resize(NULL, CHUNK);
    ssize_t got = read(pump->source.fd, pump->bytes, (size_t)moved);
    pump->observe(pump->observer, pump->bytes, got > 0 ? (size_t)got : 0);
    return moved;
}

static enum step splice_some(struct pump *pump)
{
    int waiting = 0;
    if (pump->observe && pump->taken >= BULK)
        ioctl(pump->source.fd, FIONREAD, &waiting);
    bool observes = is_observed(pump, (size_t)waiting);
    if (observes && !pump->sink_is_pipe)
        return copy_some(pump);
    ssize_t moved =
        observes ? splice_observed(pump)
                 : splice(pump->source.fd, NULL, pump->sink.fd, NULL, WIDE_PIPE, SPLICE_F_NONBLOCK);
    if (moved == 0 || (moved < 0 && errno == EPIPE))
        return STEP_OVER;
    if (moved < 0 && would_block())
        return STEP_FULL;
    if (moved < 0) {
        pump->splices = false; /* copying works, or finds the side at fault */
        return copy_some(pump);
    }
    if (pump->observe && !observes)
        pump->observe(pump->observer, NULL, (size_t)moved);
    pump->taken += (uint64_t)moved;
    return STEP_MOVED;
}

/* Wide pipes count against a quota, so only a stream that proves to be bulk gets them. */
static void widen(struct pump *pump)
{
    if (pump->widened || pump->taken < BULK)
        return;
    pump->widened = true;
    fcntl(pump->source.fd, F_SETPIPE_SZ, WIDE_PIPE);
    fcntl(pump->sink.fd, F_SETPIPE_SZ, WIDE_PIPE);
}

static void check_mark(struct pump *pump, enum step step)
{
    bool there = pump->taken >= pump->mark || (pump->mark_when_dry && step == STEP_DRY);
    if (pump->marked && there && pump->start == pump->end) {
        pump->marked = false;
        if (pump->reached)
            pump->reached(pump->context);
    }
}

static void follow(struct pump *pump, enum step step)
{
    /* A terminal shows that it is dry only to a read. */
    while (step == STEP_MOVED && pump->marked && pump->mark_when_dry && pump->taken < pump->mark)
        step = copy_some(pump);
    if (step == STEP_OVER) {
        pump_stop(pump);
        if (pump->ended)
            pump->ended(pump->context);
        return;
    }
    widen(pump);
    loop_watch(pump->loop, &pump->source, step == STEP_FULL ? 0 : LOOP_READ);
    /* Some writers, such as tail, wait to see their reader go. */
    unsigned meanwhile = pump->sink_is_pipe ? LOOP_HANGUP : 0;
    loop_watch(pump->loop, &pump->sink, step == STEP_FULL ? LOOP_WRITE : meanwhile);
    check_mark(pump, step);
}

static void on_source(void *context, UNUSED unsigned events)
{
    struct pump *pump = context;
    if (pump->may_read && !pump->may_read(pump->context))
        pump_stop(pump);
    else
        follow(pump, pump->splices ? splice_some(pump) : copy_some(pump));
}

static void on_sink(void *context, unsigned events)
{
    struct pump *pump = context;
    if (events & LOOP_HANGUP)
        follow(pump, STEP_OVER);
    else
        follow(pump, pump->start < pump->end ? write_held(pump) : STEP_MOVED);
}

static mode_t type_of(int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

void pump_start(struct pump *pump, struct loop *loop, int source, int sink)
{
    mode_t from = type_of(source);
    mode_t to = type_of(sink);
    /* Not into a file, where splice() races with others who share the offset. */
    bool takes_pages = to == S_IFIFO || (to == S_IFCHR && !isatty(sink));
    pump->splices = !pump->filter && from == S_IFIFO && takes_pages;
    pump->sink_is_socket = to == S_IFSOCK;
    pump->sink_is_pipe = to == S_IFIFO;
    pump->loop = loop;
    pump->source = (struct watch){.fd = source, .ready = on_source, .context = pump};
    pump->sink = (struct watch){.fd = sink, .ready = on_sink, .context = pump};
    pump->running = true;
    follow(pump, STEP_MOVED);
}

void pump_stop(struct pump *pump)
{
    if (!pump->running)
        return;
    loop_watch(pump->loop, &pump->source, 0);
    loop_watch(pump->loop, &pump->sink, 0);
    free(pump->bytes);
    pump->bytes = NULL;
    pump->start = pump->end = 0;
    pump->running = pump->marked = false;
}

void pump_mark(struct pump *pump, uint64_t total)
{
    int unread = 0;
    pump->mark_when_dry = type_of(pump->source.fd) == S_IFCHR;
    if (pump->mark_when_dry)
        unread = TERMINAL_BACKLOG;
    else
        ioctl(pump->source.fd, FIONREAD, &unread);
    pump->mark = LARGER(total, pump->taken + (uint64_t)unread);
    pump->marked = true;
    follow(pump, pump->start < pump->end ? STEP_FULL : STEP_MOVED);
}

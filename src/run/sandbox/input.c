#include "run/sandbox/input.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum {
    CHUNK = 256 * 1024,
    WIDE_PIPE = 1024 * 1024,
    LONGEST_PAUSE_MS = 128,
};

static enum input_kind find_kind(const struct input *input)
{
    struct stat status;
    int type = 0;
    if (fstat(input->fd, &status) < 0)
        return INPUT_OTHER;
    if (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode))
        return lseek(input->fd, 0, SEEK_CUR) >= 0 ? INPUT_FILE : INPUT_OTHER;
    if (S_ISFIFO(status.st_mode))
        return INPUT_PIPE;
    getsockopt(input->fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    return type == SOCK_STREAM ? INPUT_SOCKET : INPUT_OTHER;
}

static size_t held_by(int fd)
{
    int count = 0;
    return ioctl(fd, FIONREAD, &count) == 0 && count > 0 ? (size_t)count : 0;
}

static bool drop(const struct input *input, int pipe, size_t count)
{
    return !count ||
           splice(pipe, NULL, input->nowhere, NULL, count, SPLICE_F_NONBLOCK) == (ssize_t)count;
}

static void take(struct input *input, uint64_t count)
{
    if (input->kind == INPUT_FILE)
        lseek(input->fd, (off_t)count, SEEK_CUR);
    else if (input->kind == INPUT_PIPE)
        drop(input, input->fd, (size_t)count);
    else
        recv(input->fd, buffer_reserve(&input->bytes, count), count, MSG_DONTWAIT);
    input->taken += count;
}

static uint64_t less(uint64_t total, uint64_t part)
{
    return total > part ? total - part : 0;
}

/* The sandbox can falsify both counts, but never have more taken than it was given. */
static void take_what_was_read(struct input *input)
{
    uint64_t sent = less(input->given, held_by(input->sink_reader));
    uint64_t read = less(SMALLER(sent, input->intake.arrived), input->intake.unread);
    /* What another reader has taken meanwhile is not taken twice. */
    uint64_t gone = input->kind == INPUT_FILE ? 0 : less(input->given, held_by(input->fd));
    input->taken = LARGER(input->taken, gone);
    if (read > input->taken)
        take(input, read - input->taken);
}

/* These give the next bytes and return their count: 0 if there are none, or -1. */

static ssize_t give_from_file(struct input *input)
{
    off_t at = input->start + (off_t)input->given;
    ssize_t moved = splice(input->fd, &at, input->sink.fd, NULL, CHUNK, SPLICE_F_NONBLOCK);
    if (moved >= 0 || errno != EINVAL)
        return moved;
    char *bytes = buffer_reserve(&input->bytes, CHUNK);
    ssize_t got = pread(input->fd, bytes, CHUNK, at);
    return got > 0 ? write(input->sink.fd, bytes, (size_t)got) : got;
}

/* tee() always copies from the start, so the bytes that were given already are dropped on the way.
 */
static ssize_t give_from_pipe(struct input *input, size_t ahead)
{
    if (!held_by(input->spare[0])) {
        ssize_t copied = tee(input->fd, input->spare[1], ahead + WIDE_PIPE, SPLICE_F_NONBLOCK);
        if (copied < 0)
            return errno == EAGAIN ? 0 : -1;
        if (!drop(input, input->spare[0], SMALLER(ahead, (size_t)copied)))
            return -1;
        if ((size_t)copied <= ahead)
            return 0;
    }
    return splice(input->spare[0], NULL, input->sink.fd, NULL, WIDE_PIPE, SPLICE_F_NONBLOCK);
}

static ssize_t give_from_socket(struct input *input, size_t ahead)
{
    char *bytes = buffer_reserve(&input->bytes, CHUNK);
    ssize_t got = recv(input->fd, bytes, CHUNK, MSG_PEEK | MSG_DONTWAIT);
    return got > (ssize_t)ahead ? write(input->sink.fd, bytes + ahead, (size_t)got - ahead) : 0;
}

static bool has_ended(const struct input *input)
{
    struct pollfd writers = {.fd = input->fd, .events = POLLRDHUP};
    return input->kind == INPUT_FILE ||
           (poll(&writers, 1, 0) > 0 && held_by(input->fd) <= input->given - input->taken);
}

/* Wide pipes count against a quota, so only a stream that proves to be bulk gets them. */
static void count_given(struct input *input, size_t count)
{
    if (input->given < CHUNK && input->given + count >= CHUNK) {
        fcntl(input->sink.fd, F_SETPIPE_SZ, CHUNK);
        fcntl(input->spare[0], F_SETPIPE_SZ, WIDE_PIPE);
        if (fcntl(input->fd, F_GETPIPE_SZ) < WIDE_PIPE)
            fcntl(input->fd, F_SETPIPE_SZ, WIDE_PIPE);
    }
    input->given += count;
}

static void stop_giving(struct input *input)
{
    loop_stop_timer(input->loop, &input->next_look);
    loop_watch(input->loop, &input->news, 0);
    loop_watch(input->loop, &input->sink, 0);
    fd_close(&input->sink.fd);
}

/* Past a tunnel, only init sees what the command reads. */
static void ask(struct input *input)
{
    bool is_seen_here = input->intake.arrived == INTAKE_ALL && !input->intake.unread;
    if (is_seen_here || input->is_asking || input->kind == INPUT_FILE)
        return;
    input->is_asking = true;
    input->ask(input->context);
}

static void advance(struct input *input)
{
    uint64_t before = input->given + input->taken;
    take_what_was_read(input);
    size_t ahead = (size_t)(input->given - input->taken);
    ssize_t moved = input->kind == INPUT_FILE   ? give_from_file(input)
                    : input->kind == INPUT_PIPE ? give_from_pipe(input, ahead)
                                                : give_from_socket(input, ahead);
    if (moved < 0 ? errno != EAGAIN && errno != EINTR : !moved && has_ended(input)) {
        stop_giving(input);
        return;
    }
    count_given(input, moved > 0 ? (size_t)moved : 0);
    loop_watch(input->loop, &input->sink, moved ? LOOP_WRITE : 0);
    loop_watch(input->loop, &input->news, moved ? 0 : LOOP_READ);
    bool is_ahead = input->given > input->taken;
    if (is_ahead && input->given + input->taken > before) {
        input->pause_ms = 1;
        ask(input);
    }
    /* The writer may be waiting for room, and no event tells that the command has read a little. */
    if (is_ahead && !moved)
        loop_start_timer(input->loop, &input->next_look, input->pause_ms);
}

static void on_room(void *input, UNUSED unsigned events)
{
    advance(input);
}

static void on_news(void *context, UNUSED unsigned events)
{
    struct input *input = context;
    epoll_wait(input->news.fd, &(struct epoll_event){0}, 1, 0);
    advance(input);
}

static void on_next_look(void *context)
{
    struct input *input = context;
    input->pause_ms = SMALLER(2 * input->pause_ms, (unsigned)LONGEST_PAUSE_MS);
    ask(input);
    advance(input);
}

static void begin(struct input *input)
{
    input->kind = find_kind(input);
    input->start = lseek(input->fd, 0, SEEK_CUR);
    input->sink = (struct watch){.fd = -1, .ready = on_room, .context = input};
    input->news = (struct watch){.fd = -1, .ready = on_news, .context = input};
    input->next_look = (struct timer){.expired = on_next_look, .context = input};
    input->sink_reader = input->spare[0] = input->spare[1] = input->nowhere = -1;
    input->pause_ms = 1;
}

bool input_copy(struct input *input, struct spawn *spawn)
{
    struct stat status;
    begin(input);
    if (!spawn || input->kind != INPUT_FILE || fstat(input->fd, &status) < 0 ||
        status.st_size <= input->start || status.st_size - input->start > SPAWN_MAX_INPUT)
        return false;
    size_t size = (size_t)(status.st_size - input->start);
    char *bytes = buffer_reserve(&input->bytes, size);
    if (pread(input->fd, bytes, size, input->start) != (ssize_t)size)
        return false;
    spawn->input = bytes;
    input->given = spawn->input_length = (uint32_t)size;
    return true;
}

static bool watch_for_news(struct input *input)
{
    struct epoll_event arrivals = {.events = EPOLLIN | EPOLLRDHUP | EPOLLET};
    input->news.fd = epoll_create1(EPOLL_CLOEXEC);
    return epoll_ctl(input->news.fd, EPOLL_CTL_ADD, input->fd, &arrivals) == 0;
}

bool input_start(struct input *input, int read_end, int write_end, struct error *error)
{
    input->sink.fd = write_end;
    input->sink_reader = fcntl(read_end, F_DUPFD_CLOEXEC, 0);
    bool is_ready = input->sink_reader >= 0 && (input->kind == INPUT_FILE || watch_for_news(input));
    if (is_ready && input->kind == INPUT_PIPE) {
        input->nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
        is_ready = input->nowhere >= 0 && pipe2(input->spare, O_CLOEXEC) == 0;
    }
    if (!is_ready)
        return error_errno(error, "cannot pass on the command's input");
    loop_watch(input->loop, &input->sink, LOOP_WRITE);
    return true;
}

void input_note_intake(struct input *input, const struct intake *intake)
{
    input->intake = *intake;
    input->is_asking = false;
    if (input->kind && input->sink.fd >= 0)
        advance(input);
}

void input_finish(struct input *input, const struct intake *intake)
{
    input->intake = *intake;
    if (input->kind)
        take_what_was_read(input);
    input_close(input);
}

void input_close(struct input *input)
{
    if (!input->kind)
        return;
    stop_giving(input);
    int *fds[] = {&input->sink_reader, &input->news.fd, &input->spare[0], &input->spare[1],
                  &input->nowhere};
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        fd_close(fds[i]);
    buffer_free(&input->bytes);
    input->kind = INPUT_OTHER;
}

#include "run/sandbox/streams.h"

#include "base/file.h"
#include "run/sandbox/passed_fds.h"
#include "runtimes/container/remover.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { LOOK_EVERY_MS = 100 };

static void on_stream_ended(void *context)
{
    fd_close(&((struct stream *)context)->pipe_end);
}

static bool add_pipe(struct streams *streams, bool is_output, struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return error_errno(error, "cannot create a pipe");
    struct stream *stream = &streams->items[streams->count];
    *stream = (struct stream){.pump = {.context = stream, .ended = on_stream_ended},
                              .pipe_end = ends[!is_output],
                              .is_output = is_output};
    fcntl(stream->pipe_end, F_SETFL, O_NONBLOCK);
    streams->theirs[streams->count++] =
        (struct descriptor){.fd = ends[is_output], .use = is_output ? USE_WRITE : USE_READ};
    return true;
}

static bool relay(struct streams *streams, int fd, bool is_output, struct error *error)
{
    if (!add_pipe(streams, is_output, error))
        return false;
    struct stream *stream = &streams->items[streams->count - 1];
    stream->target = fd;
    pump_start(&stream->pump, streams->loop, is_output ? stream->pipe_end : fd,
               is_output ? fd : stream->pipe_end);
    return true;
}

/* With a spawn, it is standard input. */
static bool relay_input(struct streams *streams, struct input *input, struct spawn *spawn,
                        struct error *error)
{
    if (input_copy(input, spawn) && spawn) {
        spawn->routes[STDIN_FILENO] = SPAWN_ROUTE_FILE;
        return true;
    }
    if (input->kind == INPUT_OTHER)
        return relay(streams, input->fd, false, error);
    if (!add_pipe(streams, false, error))
        return false;
    size_t last = streams->count - 1;
    return input_start(input, streams->theirs[last].fd, fd_take(&streams->items[last].pipe_end),
                       error);
}

static void on_socket_drained(void *context)
{
    shutdown(((struct stream *)context)->pipe_end, SHUT_WR);
}

/* The caller's socket is never shut down, since the caller may go on using it. */
static bool relay_socket(struct streams *streams, int fd, struct error *error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_errno(error, "cannot create a socket");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    struct stream *stream = &streams->items[streams->count];
    *stream = (struct stream){.pipe_end = ends[0],
                              .is_output = true,
                              .target = fd,
                              .back = {.context = stream, .ended = on_socket_drained}};
    streams->theirs[streams->count++] = (struct descriptor){.fd = ends[1], .use = USE_SOCKET};
    pump_start(&stream->pump, streams->loop, ends[0], fd);
    pump_start(&stream->back, streams->loop, fd, ends[0]);
    return true;
}

static bool are_one(int first, int second)
{
    struct stat one;
    struct stat other;
    return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static bool relay_passed(struct streams *streams, struct spawn_passed *passed, struct error *error)
{
    bool relayed = true;
    for (size_t i = 0; relayed && i < passed->count; i++) {
        int fd = (int)passed->numbers[i];
        enum descriptor_use use = passed_fds_use(fd);
        for (uint32_t stream = STDOUT_FILENO; use == USE_WRITE && stream <= STDERR_FILENO; stream++)
            if (are_one(fd, streams->callers[stream]))
                passed->copies[i] = stream;
        relayed = use == USE_READ    ? relay_input(streams, &streams->inputs[1 + i], NULL, error)
                  : use == USE_WRITE ? relay(streams, fd, true, error)
                                     : relay_socket(streams, fd, error);
    }
    return relayed;
}

static void on_next_look(void *streams)
{
    streams_resume(streams);
}

static void observe(struct streams *streams, uint32_t route, pump_observer *observer)
{
    struct pump *pump = &streams->items[route == SPAWN_ROUTE_TERMINAL ? SPAWN_SCREEN : route].pump;
    pump->observe = observer;
    pump->observer = streams->withheld;
}

bool streams_open(struct streams *streams, struct spawn *spawn, struct error *error)
{
    unsigned terminals = 0;
    for (int fd = 0; fd < 3; fd++)
        terminals |= (unsigned)isatty(streams->callers[fd]) << fd;
    streams->has_terminal = terminals;
    streams->next_look = (struct timer){.expired = on_next_look, .context = streams};
    if (terminals &&
        (!terminal_open(&streams->terminal, streams->callers, terminals, spawn, error) ||
         !add_pipe(streams, false, error) ||
         !relay(streams, streams->terminal.screen_fd, true, error)))
        return false;
    for (int fd = 0; fd < 3; fd++) {
        spawn->routes[fd] = (uint32_t)streams->count;
        if (terminals >> fd & 1)
            spawn->routes[fd] = SPAWN_ROUTE_TERMINAL;
        else if (fd == STDERR_FILENO &&
                 are_one(streams->callers[STDOUT_FILENO], streams->callers[fd]))
            spawn->routes[fd] = spawn->routes[STDOUT_FILENO]; /* one pipe keeps their order */
        else if (fd == STDIN_FILENO ? !relay_input(streams, &streams->inputs[0], spawn, error)
                                    : !relay(streams, streams->callers[fd], true, error))
            return false;
    }
    observe(streams, spawn->routes[STDOUT_FILENO], withheld_read_output);
    observe(streams, spawn->routes[STDERR_FILENO], withheld_read_errors);
    return relay_passed(streams, &spawn->passed, error);
}

static size_t note_signal_keys(void *context, char *keys, size_t length)
{
    struct streams *streams = context;
    const cc_t *special = streams->terminal.modes.c_cc;
    cc_t last = (cc_t)keys[length - 1];
    streams->keyboard_signals = 0;
    if (streams->terminal.is_raw && last == special[VINTR])
        streams->keyboard_signals = 1U << SIGINT;
    if (streams->terminal.is_raw && last == special[VSUSP])
        streams->keyboard_signals = 1U << SIGTSTP;
    return length;
}

/* No event tells that the keyboard has become ours: bash's fg sends a running job no signal. */
static void look_again(struct streams *streams)
{
    loop_start_timer(streams->loop, &streams->next_look, LOOK_EVERY_MS);
}

static void on_keys_ended(void *context)
{
    struct streams *streams = context;
    const struct terminal *terminal = &streams->terminal;
    struct stream *keys = &streams->items[SPAWN_KEYS];
    /* Ctrl-D ends one read, not the input; and a read from the background fails. */
    bool is_ctrl_d = !keys->pump.read_error && !terminal->is_raw && isatty(terminal->keys_fd);
    if (is_ctrl_d ? write(keys->pipe_end, &terminal->modes.c_cc[VEOF], 1) == 1
                  : !terminal_is_foreground(terminal))
        look_again(streams);
    else
        fd_close(&keys->pipe_end);
}

static bool may_read_keys(void *context)
{
    struct streams *streams = context;
    if (!terminal_is_taken(&streams->terminal))
        return true;
    look_again(streams);
    return false;
}

/* A script from a pipe may ask on /dev/tty, but until its writer is done it may want the keys. */
static bool may_want_lines(int fd)
{
    struct pollfd input = {.fd = fd};
    return isatty(fd) || poll(&input, 1, 0) > 0;
}

void streams_resume(struct streams *streams)
{
    struct terminal *terminal = &streams->terminal;
    struct stream *keys = &streams->items[SPAWN_KEYS];
    if (!streams->has_terminal || keys->pipe_end < 0)
        return;
    bool is_foreground = terminal_is_foreground(terminal);
    if (is_foreground && (!terminal->is_shared || streams->wants_keys))
        terminal_make_raw(terminal, keys->pipe_end);
    if (!is_foreground || !(terminal->is_raw || may_want_lines(streams->inputs[0].fd))) {
        look_again(streams);
        return;
    }
    if (keys->pump.running)
        return;
    keys->pump = (struct pump){.context = streams,
                               .ended = on_keys_ended,
                               .filter = note_signal_keys,
                               .may_read = may_read_keys};
    pump_start(&keys->pump, streams->loop, terminal->keys_fd, keys->pipe_end);
}

void streams_suspend(struct streams *streams)
{
    if (!streams->has_terminal)
        return;
    pump_stop(&streams->items[SPAWN_KEYS].pump);
    terminal_restore(&streams->terminal);
}

void streams_finish(struct streams *streams, const struct outcome *outcome)
{
    for (size_t i = 0; i < COUNT_OF(streams->inputs); i++)
        input_finish(&streams->inputs[i], &outcome->intakes.of[i]);
    for (size_t i = 0; i < streams->count; i++) {
        struct stream *stream = &streams->items[i];
        pump_stop(&stream->back);
        if (!stream->is_output) {
            pump_stop(&stream->pump);
            fd_close(&stream->pipe_end);
        } else if (stream->pump.running) {
            pump_mark(&stream->pump, outcome->totals[i]);
        }
    }
}

bool streams_are_finished(const struct streams *streams)
{
    for (size_t i = 0; i < streams->count; i++)
        if (streams->items[i].pump.marked)
            return false;
    return true;
}

int streams_write_error(const struct streams *streams)
{
    for (size_t i = 0; i < streams->count; i++) {
        int code = streams->items[i].pump.write_error;
        bool is_screen = streams->has_terminal && i == SPAWN_SCREEN;
        if (code && code != EPIPE && code != ECONNRESET && !is_screen)
            return code;
    }
    return 0;
}

static void copy_until_end(UNUSED void *context)
{
    static char bytes[64 * 1024];
    for (ssize_t got; (got = read(REMOVER_FIRST_DESCRIPTOR, bytes, sizeof bytes)) > 0;)
        file_write_all(REMOVER_FIRST_DESCRIPTOR + 1, bytes, (size_t)got);
}

/* Only to a file. Whoever reads a pipe would wait for its end, and so for the job's. */
static bool keep_copying(const struct stream *stream)
{
    struct stat target;
    struct error ignored;
    if (fstat(stream->target, &target) < 0 || !S_ISREG(target.st_mode) ||
        fcntl(stream->pipe_end, F_SETFL, 0) < 0)
        return false;
    AUTO_CLOSE int lifeline =
        remover_start(copy_until_end, NULL, (int[]){stream->pipe_end, stream->target}, 2, &ignored);
    return lifeline >= 0;
}

size_t streams_take_open_outputs(struct streams *streams, struct descriptor *outputs)
{
    size_t count = 0;
    for (struct stream *stream = streams->items; stream < streams->items + streams->count;
         stream++) {
        struct pollfd writers = {.fd = stream->pipe_end, .events = POLLIN};
        if (!stream->is_output || stream->pipe_end < 0 ||
            (poll(&writers, 1, 0) > 0 && writers.revents == POLLHUP))
            continue;
        pump_stop(&stream->pump);
        if (!keep_copying(stream))
            outputs[count++] =
                (struct descriptor){.fd = fd_take(&stream->pipe_end), .use = USE_READ};
    }
    return count;
}

void streams_close(struct streams *streams)
{
    loop_stop_timer(streams->loop, &streams->next_look);
    for (size_t i = 0; i < COUNT_OF(streams->inputs); i++)
        input_close(&streams->inputs[i]);
    for (size_t i = 0; i < streams->count; i++) {
        pump_stop(&streams->items[i].back);
        pump_stop(&streams->items[i].pump);
        fd_close(&streams->items[i].pipe_end);
    }
    if (streams->has_terminal)
        terminal_close(&streams->terminal);
}

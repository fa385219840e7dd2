#include "run/sandbox/command.h"

#include "base/process.h"
#include "run/sandbox/streams.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

enum { COMMAND_ID = 1, LAST_OUTPUT_MS = 1000 };

static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1,
                                SIGUSR2, SIGALRM, SIGTSTP, SIGCONT, SIGWINCH};

struct command {
    struct peer *peer;
    struct streams streams;
    struct watch signals;
    sigset_t first_mask;
    struct outcome outcome;
    int told_to_end; /* by this signal */
    bool ended;
    struct timer patience; /* with a reader that has stopped reading */
    bool gave_up;
};

static uint32_t ignored_signals(void)
{
    uint32_t ignored = 0;
    for (size_t i = 0; i < COUNT_OF(passed_on); i++) {
        struct sigaction action;
        if (sigaction(passed_on[i], NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            ignored |= 1U << passed_on[i];
    }
    return ignored;
}

struct spawn command_describe(struct arena *arena, const struct plan *plan, const struct peer *peer)
{
    struct spawn spawn = {.folder = plan->folder,
                          .zone_rule = plan->zone_rule,
                          .umask = umask(077),
                          .ignored_signals = ignored_signals(),
                          .timeout_ms = plan->settings->limits.timeout_ms};
    umask(spawn.umask);
    process_read_limits(spawn.limits);
    EACH (entry, &plan->environment)
        if (!text_starts_with(*entry, "SANDBOX="))
            strings_add(arena, &spawn.environment, *entry);
    strings_add(arena, &spawn.environment, arena_format(arena, "SANDBOX=%s", peer->name));
    return spawn;
}

static void send_size(const struct command *command)
{
    struct winsize size;
    if (!command->streams.has_terminal ||
        ioctl(command->streams.terminal.screen_fd, TIOCGWINSZ, &size) < 0)
        return;
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_bytes(&payload, &size, sizeof size);
    channel_send(command->peer->channel, MESSAGE_RESIZE, COMMAND_ID, &payload);
}

static void resume(struct command *command)
{
    streams_resume(&command->streams);
    send_size(command);
    spawn_send_signal(command->peer->channel, COMMAND_ID, SIGCONT, true);
}

static void limit_last_output(struct command *command)
{
    if (command->ended && (command->told_to_end || command->outcome.timed_out))
        loop_start_timer(command->peer->loop, &command->patience, LAST_OUTPUT_MS);
}

static void on_out_of_patience(void *context)
{
    struct command *command = context;
    command->gave_up = true;
    if (!command->outcome.status && command->told_to_end) {
        command->outcome.status = (uint32_t)(STATUS_SIGNALLED + command->told_to_end);
        command->outcome.signalled = true;
    }
}

static void on_signal(void *context, UNUSED unsigned events)
{
    struct command *command = context;
    struct signalfd_siginfo received;
    if (read(command->signals.fd, &received, sizeof received) != sizeof received)
        return;
    int number = (int)received.ssi_signo;
    /* These come from a terminal, which sends them to the whole job. */
    bool whole_group =
        number == SIGINT || number == SIGQUIT || number == SIGHUP || number == SIGTSTP;
    if (number == SIGCONT)
        resume(command);
    else if (number == SIGWINCH && command->streams.has_terminal)
        send_size(command);
    else
        spawn_send_signal(command->peer->channel, COMMAND_ID, number, whole_group);
    if (number == SIGTERM || (whole_group && number != SIGTSTP))
        command->told_to_end = number;
    limit_last_output(command);
}

/* The command was stopped, so the caller's shell must see us stop. */
static bool on_stopped(void *context, UNUSED struct message *message)
{
    struct command *command = context;
    bool by_keyboard = command->streams.keyboard_signals >> SIGTSTP & 1;
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTSTP);
    streams_suspend(&command->streams);
    kill(by_keyboard ? 0 : getpid(), SIGTSTP);
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
    /* Where nobody could continue us the kernel drops the signal, and no SIGCONT follows. */
    sigset_t pending;
    if (sigpending(&pending) < 0 || !sigismember(&pending, SIGCONT))
        resume(command);
    return true;
}

static bool on_wants_keys(void *context, UNUSED struct message *message)
{
    struct command *command = context;
    command->streams.wants_keys = true;
    streams_resume(&command->streams);
    return true;
}

static void ask_for_intake(void *peer)
{
    channel_send(((struct peer *)peer)->channel, MESSAGE_INTAKE, COMMAND_ID, NULL);
}

static bool on_intake(void *context, struct message *message)
{
    struct command *command = context;
    struct intakes intakes = spawn_read_intakes(&message->payload);
    for (size_t i = 0; i < COUNT_OF(intakes.of); i++)
        input_note_intake(&command->streams.inputs[i], &intakes.of[i]);
    return wire_is_whole(&message->payload);
}

static bool on_exit_message(void *context, struct message *message)
{
    struct command *command = context;
    if (command->ended || !spawn_read_outcome(&message->payload, &command->outcome))
        return false;
    command->ended = true;
    if (!command->outcome.status)
        command->told_to_end = 0; /* it took the signal and went on, so all its output counts */
    streams_finish(&command->streams, &command->outcome);
    limit_last_output(command);
    return true;
}

static bool catch_signals(struct command *command, uint32_t ignored, struct error *error)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        if (!(ignored >> passed_on[i] & 1))
            sigaddset(&signals, passed_on[i]);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0)
        return error_errno(error, "cannot watch for signals");
    sigaddset(&signals, SIGTTIN); /* a read from the background then fails, and stops nothing */
    sigprocmask(SIG_BLOCK, &signals, &command->first_mask);
    command->signals = (struct watch){.fd = fd, .ready = on_signal, .context = command};
    loop_watch(command->peer->loop, &command->signals, LOOP_READ);
    return true;
}

static void release_signals(struct command *command)
{
    loop_watch(command->peer->loop, &command->signals, 0);
    close(command->signals.fd);
    sigprocmask(SIG_SETMASK, &command->first_mask, NULL);
}

static void set_handlers(struct channel *channel, struct command *command)
{
    channel_on(channel, MESSAGE_STOPPED, command ? on_stopped : NULL, command);
    channel_on(channel, MESSAGE_WANTS_KEYS, command ? on_wants_keys : NULL, command);
    channel_on(channel, MESSAGE_INTAKE, command ? on_intake : NULL, command);
    channel_on(channel, MESSAGE_EXIT, command ? on_exit_message : NULL, command);
}

/* Output that was still in a tunnel is lost with the sandbox. */
static bool needs_peer(const struct command *command)
{
    bool is_tunnelled = false;
    for (size_t i = 0; i < COUNT_OF(command->outcome.totals); i++)
        is_tunnelled |= command->outcome.totals[i] > 0;
    return !command->ended || is_tunnelled;
}

static bool is_over(const struct command *command)
{
    if (command->peer->lost && needs_peer(command))
        return true;
    return command->ended && (command->gave_up || streams_are_finished(&command->streams));
}

static void send_spawn(struct peer *peer, const struct spawn *spawn,
                       const struct descriptor *streams, size_t count)
{
    AUTO_BUFFER struct buffer payload = {0};
    spawn_write(spawn, &payload);
    channel_send_descriptors(peer->channel, MESSAGE_SPAWN, COMMAND_ID, &payload, streams, count);
}

bool command_start_watched(struct peer *peer, struct spawn *spawn, struct watch *output,
                           struct error *error)
{
    int in[2] = {-1, -1};
    int out[2];
    bool made = pipe2(in, O_CLOEXEC) == 0 && pipe2(out, O_CLOEXEC) == 0;
    fd_close(&in[1]);
    if (!made) {
        fd_close(&in[0]);
        return error_errno(error, "cannot create a pipe");
    }
    output->fd = out[0];
    loop_watch(peer->loop, output, LOOP_READ);
    spawn->is_last = true;
    spawn->routes[STDOUT_FILENO] = spawn->routes[STDERR_FILENO] = 1;
    const struct descriptor streams[] = {{.fd = in[0], .use = USE_READ},
                                         {.fd = out[1], .use = USE_WRITE}};
    send_spawn(peer, spawn, streams, COUNT_OF(streams));
    return true;
}

static void attend(struct command *command, const struct spawn *spawn)
{
    struct peer *peer = command->peer;
    struct streams *streams = &command->streams;
    set_handlers(peer->channel, command);
    send_spawn(peer, spawn, streams->theirs, streams->count);
    streams_resume(streams);
    while (!is_over(command))
        loop_turn(peer->loop);
    loop_stop_timer(peer->loop, &command->patience);
    set_handlers(peer->channel, NULL);
    /* With nobody reading, a background job would die at its next line of output. */
    struct descriptor outputs[MESSAGE_MAX_DESCRIPTORS];
    size_t count = spawn->is_last ? 0 : streams_take_open_outputs(streams, outputs);
    if (count)
        channel_send_descriptors(peer->channel, MESSAGE_DISCARD, 0, NULL, outputs, count);
}

static bool conclude(const struct command *command, struct command_end *end, struct error *error)
{
    if (command->peer->lost && needs_peer(command)) {
        *error = command->peer->fault;
        return false;
    }
    errno = streams_write_error(&command->streams);
    if (errno)
        return error_errno(error, "cannot write the command's output");
    end->outcome = command->outcome;
    end->by_keyboard = command->streams.keyboard_signals >> SIGINT & 1;
    return true;
}

bool command_run(struct peer *peer, const int streams[3], struct spawn *spawn,
                 struct withheld *withheld, struct command_end *end, struct error *error)
{
    struct command command = {
        .peer = peer, .streams = {.loop = peer->loop, .withheld = withheld, .callers = streams}};
    for (size_t i = 0; i <= spawn->passed.count; i++)
        command.streams.inputs[i] =
            (struct input){.loop = peer->loop,
                           .fd = i ? (int)spawn->passed.numbers[i - 1] : streams[STDIN_FILENO],
                           .ask = ask_for_intake,
                           .context = peer};
    command.patience = (struct timer){.expired = on_out_of_patience, .context = &command};
    if (!catch_signals(&command, spawn->ignored_signals, error))
        return false;
    bool opened = streams_open(&command.streams, spawn, error);
    if (opened)
        attend(&command, spawn);
    streams_close(&command.streams);
    release_signals(&command);
    return opened && conclude(&command, end, error);
}

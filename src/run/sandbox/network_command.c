#include "run/sandbox/network_command.h"

#include "base/clock.h"
#include "base/event.h"
#include "network/keys/key_source.h"
#include "network/port_claim.h"
#include "run/sandbox/command.h"

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/socket.h>

#define VARIABLE "QODER_SANDBOX_PROXY_COMMAND"

enum {
    READY_WITHIN_MS = 10 * 1000,
    PROBE_EVERY_MS = 10,
    PORT_GRACE_MS = 500, /* for the proxy of a run that has just ended */
    LAST_WORDS_MS = 50,
    CHECK_EVERY_MS = 1000,
    OUTPUT_KEPT = 1200,
};

struct network_command {
    struct loop *loop;
    struct settings settings;
    struct plan plan;
    struct sandbox sandbox;
    struct network_dial dial;
    int claim;
    struct watch output;
    struct buffer said; /* the end of its output */
    struct timer check;
    atomic_bool has_ended;
    bool is_serving;
    uint32_t status;
    /* Workers write to this pipe the numbers of sockets, which the loop then joins to the port. */
    struct watch requests;
    int requests_input;
};

struct network_command *network_command_new(network_dial_joiner *join, void *context)
{
    struct network_command *command = memory_new(sizeof *command);
    command->dial = (struct network_dial){.join = join, .context = context};
    command->claim = command->output.fd = command->requests.fd = command->requests_input = -1;
    return command;
}

static void on_output(void *context, UNUSED unsigned events)
{
    struct network_command *command = context;
    struct buffer *said = &command->said;
    ssize_t got = read(command->output.fd, buffer_reserve(said, PIPE_BUF), PIPE_BUF);
    buffer_commit(said, got > 0 ? (size_t)got : 0);
    if (said->length > OUTPUT_KEPT)
        buffer_consume(said, said->length - OUTPUT_KEPT);
    if (got <= 0)
        loop_watch(command->loop, &command->output, 0);
}

static bool add_output(const struct network_command *command, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *said = text_trim(&scratch, buffer_text(&command->said));
    return *said ? error_hint(error, "its output was:\n%s", said)
                 : error_hint(error, "it printed nothing");
}

static bool describe_end(const struct network_command *command, const char *sequel,
                         struct error *error)
{
    if (command->sandbox.peer.lost)
        error_set(error, "the proxy command was lost%s: %s", sequel,
                  command->sandbox.peer.fault.text);
    else
        error_set(error, "the proxy command ended with status %u%s", command->status, sequel);
    return add_output(command, error);
}

bool network_command_has_ended(const struct network_command *command)
{
    return command->has_ended || command->sandbox.peer.lost;
}

static void tell_of_end(struct network_command *command)
{
    if (!command->is_serving)
        return;
    command->is_serving = false;
    command->has_ended = true;
    if (command->sandbox.peer.lost)
        network_dial_stop(&command->dial);
    struct error error;
    describe_end(command, ", so the sandbox's traffic has stopped", &error);
    event_warning("%s", error.text);
}

static void on_check(void *context)
{
    struct network_command *command = context;
    if (network_command_has_ended(command))
        tell_of_end(command);
    else
        loop_start_timer(command->loop, &command->check, CHECK_EVERY_MS);
}

static bool on_exit_message(void *context, struct message *message)
{
    struct network_command *command = context;
    struct outcome outcome;
    if (!spawn_read_outcome(&message->payload, &outcome))
        return false;
    command->status = outcome.status;
    command->has_ended = true;
    loop_start_timer(command->loop, &command->check, LAST_WORDS_MS);
    return true;
}

static bool ignore(UNUSED void *context, UNUSED struct message *message)
{
    return true;
}

static void on_request(void *context, UNUSED unsigned events)
{
    struct network_command *command = context;
    for (int fd; read(command->requests.fd, &fd, sizeof fd) == sizeof fd;) {
        /* Once it has ended, another program may have the port. */
        if (command->is_serving && !network_command_has_ended(command))
            network_dial_for(&command->dial, PLAN_PROXY_PORT, fd);
        else
            close(fd);
    }
}

int network_command_reach(void *context)
{
    const struct network_command *command = context;
    int ends[2];
    if (command->has_ended ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    if (write(command->requests_input, &ends[1], sizeof ends[1]) == sizeof ends[1])
        return ends[0];
    close(ends[0]);
    close(ends[1]);
    return -1;
}

static bool start_sandbox(struct network_command *command, const struct sandbox *served,
                          const struct probe *probe, struct error *error)
{
    struct arena *arena = served->instance.arena;
    const struct plan *plan = served->instance.plan;
    command->settings = *plan->settings;
    command->settings.network = (struct network_settings){.mode = NETWORK_FULL, .origin = VARIABLE};
    command->settings.limits = (struct limits){0};
    if (!plan_build(arena, &command->settings, &plan->target, &command->plan, error))
        return false;
    plan_make_read_only(arena, &command->plan);
    command->plan.warnings.count = 0; /* they were said for the first sandbox */
    if (!sandbox_start(arena, command->loop, served->runtime, probe, &command->plan,
                       &command->sandbox, error))
        return error_wrap(error, "cannot start a sandbox for the proxy command");
    struct channel *channel = command->sandbox.peer.channel;
    network_dial_start(&command->dial, &command->sandbox.peer, command->dial.join,
                       command->dial.context);
    channel_on(channel, MESSAGE_EXIT, on_exit_message, command);
    channel_on(channel, MESSAGE_STOPPED, ignore, NULL);
    return true;
}

static bool spawn_script(struct network_command *command, const char *script, struct error *error)
{
    int requests[2];
    if (pipe2(requests, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_errno(error, "cannot create a pipe");
    command->requests = (struct watch){.fd = requests[0], .ready = on_request, .context = command};
    command->requests_input = requests[1];
    loop_watch(command->loop, &command->requests, LOOP_READ);

    AUTO_ARENA struct arena scratch = {0};
    struct spawn spawn = command_describe(&scratch, &command->plan, &command->sandbox.peer);
    spawn.script = script;
    command->output = (struct watch){.fd = -1, .ready = on_output, .context = command};
    return command_start_watched(&command->sandbox.peer, &spawn, &command->output, error);
}

/* Whether the port got into that state in time. */
static bool await_port(struct network_command *command, bool is_open, unsigned timeout_ms)
{
    uint64_t deadline = clock_ms() + timeout_ms;
    while (!network_command_has_ended(command)) {
        if (network_dial_probe(&command->dial, PLAN_PROXY_PORT) == is_open)
            return true;
        if (clock_ms() >= deadline)
            break;
        loop_run_for(command->loop, PROBE_EVERY_MS);
    }
    return false;
}

static bool port_is_taken(const char *holder, struct error *error)
{
    return error_set(error,
                     "port %d, which " VARIABLE " must listen on, is in use by %s; stop that, or "
                     "use --backend docker or podman, where each proxy has the port to itself",
                     PLAN_PROXY_PORT, holder);
}

bool network_command_start(struct network_command *command, const struct sandbox *served,
                           const struct probe *probe, struct error *error)
{
    const struct plan *plan = served->instance.plan;
    command->loop = served->peer.loop;
    command->check = (struct timer){.expired = on_check, .context = command};
    if (plan_is_beside_host(plan) && (command->claim = port_claim_take(PLAN_PROXY_PORT)) < 0)
        return port_is_taken("another sandbox (see `qodersbx ps`)", error);
    struct key_stash stash;
    bool has_started = key_source_hide(served->instance.arena, plan->settings, &stash, error) &&
                       start_sandbox(command, served, probe, error);
    key_source_restore(&stash);
    if (!has_started)
        return false;
    if (!await_port(command, false, PORT_GRACE_MS) && !command->sandbox.peer.lost)
        return port_is_taken("another program", error);
    if (!spawn_script(command, plan->settings->network.proxy_command, error))
        return false;
    command->is_serving = await_port(command, true, READY_WITHIN_MS);
    if (command->is_serving) {
        on_check(command);
        return true;
    }
    loop_run_for(command->loop, LAST_WORDS_MS);
    if (network_command_has_ended(command))
        return describe_end(command,
                            command->status ? " before it listened on port 8877"
                                            : " before it listened on port 8877 (it must stay in "
                                              "the foreground)",
                            error);
    error_set(error, "the proxy command did not listen on port %d within %d s", PLAN_PROXY_PORT,
              READY_WITHIN_MS / 1000);
    return add_output(command, error);
}

void network_command_stop(struct network_command *command)
{
    if (network_command_has_ended(command))
        tell_of_end(command);
    command->is_serving = false;
    command->has_ended = true;
    loop_stop_timer(command->loop, &command->check);
    loop_watch(command->loop, &command->requests, 0);
    loop_watch(command->loop, &command->output, 0);
    network_dial_stop(&command->dial);
    if (command->sandbox.peer.channel)
        sandbox_stop(&command->sandbox);
    fd_close(&command->output.fd);
    fd_close(&command->claim);
    buffer_free(&command->said);
}

void network_command_free(struct network_command *command)
{
    on_request(command, LOOP_READ);
    fd_close(&command->requests.fd);
    fd_close(&command->requests_input);
    free(command);
}

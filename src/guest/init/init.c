#include "guest/init/init.h"

#include "base/file.h"
#include "base/process.h"
#include "guest/init/attempts.h"
#include "guest/init/census.h"
#include "guest/init/jobs.h"
#include "guest/init/prepare.h"
#include "guest/init/relay.h"
#include "guest/init/trace.h"
#include "protocol/frame.h"

#include <signal.h>
#include <string.h>

struct init {
    struct arena arena;
    struct loop *loop;
    struct channel *channel;
    struct setup setup;
    struct timer patience;
};

_Noreturn void init_fail(const struct error *error)
{
    struct buffer bytes = {0};
    buffer_reserve(&bytes, FRAME_HEADER_SIZE);
    buffer_commit(&bytes, FRAME_HEADER_SIZE);
    wire_put_text(&bytes, error->text);
    uint32_t length = (uint32_t)bytes.length - FRAME_HEADER_SIZE;
    frame_write_header(&(struct frame){.type = MESSAGE_FAILED, .length = length}, bytes.bytes);
    file_write_all(STDOUT_FILENO, bytes.bytes, bytes.length);
    _exit(STATUS_FAILED);
}

static void on_silence(UNUSED void *context)
{
    _exit(STATUS_FAILED);
}

static void hear_from_host(struct init *init)
{
    init->patience.expired = on_silence;
    if (init->setup.patience_ms)
        loop_start_timer(init->loop, &init->patience, init->setup.patience_ms);
}

static bool on_ping(void *context, struct message *message)
{
    hear_from_host(context);
    channel_send(((struct init *)context)->channel, MESSAGE_PING, message->id, NULL);
    return true;
}

/* While init has the rights. Where it never had them, the host sends the sockets. */
static void start_attempts(struct init *init, struct message *message)
{
    int sockets[ATTEMPTS_SOCKETS];
    if (message->descriptor_count != ATTEMPTS_SOCKETS)
        attempts_open(sockets);
    else
        for (size_t i = 0; i < ATTEMPTS_SOCKETS; i++)
            sockets[i] = fd_take(&message->descriptors[i].fd);
    attempts_start(init->loop, init->channel, sockets);
}

/* Commands have no handler before this, so none starts in an unfinished sandbox. */
static bool on_setup(void *context, struct message *message)
{
    struct init *init = context;
    struct error error;
    if (!setup_read(&init->arena, &message->payload, &init->setup, &error))
        init_fail(&error);
    hear_from_host(init);
    for (char **entry = environ; init->setup.passes_environment && *entry; entry++)
        if (!text_starts_with(*entry, "KUBERNETES_"))
            strings_add(&init->arena, &init->setup.environment, *entry);
    if (init->setup.sees_attempts)
        start_attempts(init, message);
    if (!prepare_init(&init->setup, &error) ||
        !jobs_start(init->loop, init->channel, &init->setup, &error))
        init_fail(&error);
    relay_start(init->loop, init->channel);
    trace_start(init->channel, &init->setup);
    channel_on(init->channel, MESSAGE_CENSUS, census_answer, init->channel);
    channel_on(init->channel, MESSAGE_SETUP, NULL, NULL);
    channel_send(init->channel, MESSAGE_READY, SETUP_VERSION, NULL);
    return true;
}

static void on_end(UNUSED void *context, const char *fault)
{
    if (fault)
        file_write_all(STDERR_FILENO, fault, strlen(fault));
    _exit(fault ? STATUS_FAILED : 0);
}

_Noreturn void init_serve(bool passes_descriptors)
{
    static struct init init;
    struct error error;
    /* Anywhere else, ending "every other process" would be a disaster. */
    if (getpid() != 1) {
        error_set(&error, "init must be the first process of a PID namespace");
        init_fail(&error);
    }
    /* PID 1 gets only the signals that it has a handler for. */
    process_reset_signals();
    signal(SIGPIPE, SIG_IGN);
    init.loop = loop_new();
    init.channel = channel_new(init.loop, &(struct link){.input = STDIN_FILENO,
                                                         .output = STDOUT_FILENO,
                                                         .make_pipe = prepare_make_pipe,
                                                         .passes_descriptors = passes_descriptors});
    channel_on(init.channel, MESSAGE_SETUP, on_setup, &init);
    channel_on(init.channel, MESSAGE_PING, on_ping, &init);
    channel_on_end(init.channel, on_end, NULL);
    for (;;) {
        loop_turn(init.loop);
        jobs_sweep();
    }
}

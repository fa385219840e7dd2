#include "run/remote/courier_call.h"

#include "base/clock.h"
#include "base/event.h"
#include "run/sandbox/command.h"

#include <fcntl.h>
#include <stdio.h>

/* A walk of a large workspace sends nothing for a while. */
enum { PATIENCE_MS = 300000, LAST_WORDS_MS = 3000, NOTICEABLE_MS = 500, MOST_SAID = 1024 };
enum { COURIER_ID = 2 };

static void on_ready(void *context, UNUSED unsigned events)
{
    ((struct courier_call *)context)->is_ready = true;
}

static void on_impatience(UNUSED void *context)
{
}

static void on_errors(void *context, UNUSED unsigned events)
{
    struct courier_call *call = context;
    ssize_t got = read(call->errors.fd, buffer_reserve(&call->said, MOST_SAID), MOST_SAID);
    buffer_commit(&call->said, got > 0 ? (size_t)got : 0);
    if (got <= 0 || call->said.length >= MOST_SAID)
        loop_watch(call->peer->loop, &call->errors, 0);
}

static bool on_exit_message(void *context, struct message *message)
{
    struct courier_call *call = context;
    call->has_ended = true;
    return spawn_read_outcome(&message->payload, &call->outcome);
}

static bool on_late_exit(UNUSED void *context, UNUSED struct message *message)
{
    return true;
}

static bool await_flag(struct courier_call *call, const bool *flag, unsigned patience_ms)
{
    struct peer *peer = call->peer;
    loop_start_timer(peer->loop, &call->patience, patience_ms);
    while (!*flag && !peer->lost && call->patience.running)
        loop_turn(peer->loop);
    loop_stop_timer(peer->loop, &call->patience);
    return *flag;
}

static bool await_pipe(void *context, bool writes, struct error *error)
{
    struct courier_call *call = context;
    char label[64];
    snprintf(label, sizeof label, "%s, %.1f MB", writes ? "sending files" : "fetching the changes",
             (double)call->parcel.bytes / 1e6);
    if (clock_ms() - call->started_ms > NOTICEABLE_MS && call->parcel.bytes)
        event_progress(label, call->parcel.bytes, call->total);
    call->is_ready = false;
    loop_watch(call->peer->loop, &call->ready, writes ? LOOP_WRITE : LOOP_READ);
    await_flag(call, &call->is_ready, PATIENCE_MS);
    loop_watch(call->peer->loop, &call->ready, 0);
    return call->is_ready || error_set(error, "the transfer has stalled");
}

bool courier_call_start(struct courier_call *call, struct peer *peer, const struct plan *plan,
                        const struct strings *words, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    bool sends = !text_equal(words->items[0], COURIER_GIVE);
    int parcel[2];
    int errors[2];
    if (pipe2(parcel, O_CLOEXEC) < 0 || pipe2(errors, O_CLOEXEC) < 0)
        return error_errno(error, "cannot create a pipe");
    int fd = parcel[sends];
    fcntl(fd, F_SETFL, O_NONBLOCK);
    *call = (struct courier_call){.parcel = {.fd = fd, .await = await_pipe, .context = call},
                                  .peer = peer,
                                  .ready = {.fd = fd, .ready = on_ready, .context = call},
                                  .errors = {.fd = errors[0], .ready = on_errors, .context = call},
                                  .patience = {.expired = on_impatience},
                                  .started_ms = clock_ms()};
    loop_watch(peer->loop, &call->errors, LOOP_READ);
    struct spawn spawn = command_describe(&arena, plan, peer);
    spawn.folder = "/";
    spawn.timeout_ms = 0;
    spawn.environment = (struct strings){0};
    spawn.routes[STDIN_FILENO] = sends ? 0 : SPAWN_ROUTE_FILE;
    spawn.routes[STDOUT_FILENO] = sends;
    spawn.routes[STDERR_FILENO] = 1;
    STRINGS_ADD(&arena, &spawn.words, PLAN_FAR_INIT, COURIER_OPTION);
    strings_add_all(&arena, &spawn.words, words);
    const struct descriptor streams[] = {
        {.fd = parcel[!sends], .use = sends ? USE_READ : USE_WRITE},
        {.fd = errors[1], .use = USE_WRITE}};
    AUTO_BUFFER struct buffer payload = {0};
    spawn_write(&spawn, &payload);
    channel_on(peer->channel, MESSAGE_EXIT, on_exit_message, call);
    channel_send_descriptors(peer->channel, MESSAGE_SPAWN, COURIER_ID, &payload, streams,
                             COUNT_OF(streams));
    return true;
}

bool courier_call_finish(struct courier_call *call, bool is_whole, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct peer *peer = call->peer;
    parcel_free(&call->parcel);
    bool has_ended = (is_whole && call->is_left) ||
                     await_flag(call, &call->has_ended, is_whole ? PATIENCE_MS : LAST_WORDS_MS);
    if (has_ended && call->outcome.status && !call->said.length)
        await_flag(call, &(bool){false}, NOTICEABLE_MS);
    event_progress_end();
    loop_watch(peer->loop, &call->errors, 0);
    close(call->errors.fd);
    channel_on(peer->channel, MESSAGE_EXIT, call->has_ended ? NULL : on_late_exit, NULL);
    const char *said = text_trim(&arena, buffer_text(&call->said));
    buffer_free(&call->said);
    if (is_whole && has_ended && !call->outcome.status)
        return true;
    if (peer->lost)
        return error_set(error, "%s", peer->fault.text);
    if (is_whole || (*said && !text_equal(said, PARCEL_CUT)))
        error_set(error, "on the other machine: %s", *said ? said : "the courier has failed");
    return false;
}

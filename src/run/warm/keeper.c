#include "run/warm/keeper.h"

#include "base/clock.h"
#include "base/packet.h"
#include "base/process.h"
#include "base/units.h"
#include "policy/managed/managed.h"
#include "protocol/spawn.h"
#include "run/audit/audit.h"
#include "run/audit/session_changes.h"
#include "run/sandbox/network.h"
#include "run/warm/event_message.h"
#include "run/warm/residents.h"
#include "run/warm/settle.h"
#include "run/warm/slot.h"
#include "run/warm/warm_list.h"
#include "workspace/task/task.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum { FIRST_CLIENT = 3, POLICY_LOOK_MS = 1000 };

struct keeper {
    struct arena *arena;
    const struct keeper_order *order;
    struct loop *loop;
    struct slot slot;
    struct sandbox sandbox;
    struct calls calls;
    struct watch listener;
    struct watch signals;
    struct timer idle;
    struct timer policy_look;
    struct sha256_hex policy_stamp;
    struct timer grace; /* runs while the sandbox's processes end */
    bool is_ending;
    bool is_idle; /* the time is up */
};

struct channel *keeper_channel(struct loop *loop, int socket)
{
    return channel_new(
        loop, &(struct link){.input = socket, .output = socket, .passes_descriptors = true});
}

static void on_client(void *context, UNUSED unsigned events)
{
    struct keeper *keeper = context;
    AUTO_CLOSE int fd = accept4(keeper->listener.fd, NULL, NULL, SOCK_CLOEXEC);
    if (fd >= 0 && packet_is_from_owner(fd))
        calls_add(&keeper->calls, keeper_channel(keeper->loop, fd_take(&fd)), false);
    else if (fd < 0 && errno == EMFILE)
        calls_retire(&keeper->calls, "its keeper can open no more files");
}

static void on_signal(void *context, UNUSED unsigned events)
{
    ((struct keeper *)context)->is_ending = true;
}

static void on_time_up(void *context)
{
    ((struct keeper *)context)->is_ending = true;
}

static void on_idle(void *context)
{
    ((struct keeper *)context)->is_idle = true;
}

/* A call would notice by its key, but a background job makes none. */
static void on_policy_look(void *context)
{
    struct keeper *keeper = context;
    if (managed_has_changed(keeper->order->plan->settings, &keeper->policy_stamp))
        calls_retire(&keeper->calls, "the managed policy has changed");
    loop_start_timer(keeper->loop, &keeper->policy_look, POLICY_LOOK_MS);
}

static bool open_for_clients(struct keeper *keeper, struct error *error)
{
    const struct keeper_order *order = keeper->order;
    struct warm_list_entry entry = {.name = keeper->sandbox.peer.name,
                                    .backend = order->runtime->name,
                                    .workspace = order->plan->settings->workspace.identity,
                                    .slot = order->slot_name,
                                    .started = clock_rfc3339(keeper->arena, time(NULL))};
    sigset_t ending;
    sigemptyset(&ending);
    sigaddset(&ending, SIGTERM);
    sigaddset(&ending, SIGINT);
    sigprocmask(SIG_BLOCK, &ending, NULL);
    keeper->signals = (struct watch){
        .fd = signalfd(-1, &ending, SFD_CLOEXEC), .ready = on_signal, .context = keeper};
    keeper->slot =
        (struct slot){keeper->arena, slot_open_folder(keeper->arena, error), order->slot_name};
    if (keeper->slot.folder < 0)
        return false;
    calls_start(&keeper->calls, &keeper->sandbox, &order->need);
    keeper->listener = (struct watch){
        .fd = slot_listen(&keeper->slot, entry.backend), .ready = on_client, .context = keeper};
    if (keeper->signals.fd < 0 || keeper->listener.fd < 0 ||
        warm_list_enter(keeper->arena, keeper->slot.folder, &entry) < 0)
        return error_errno(error, "cannot open the warm sandbox's socket");
    loop_watch(keeper->loop, &keeper->signals, LOOP_READ);
    loop_watch(keeper->loop, &keeper->listener, LOOP_READ);
    return true;
}

static void stop_listening(struct keeper *keeper)
{
    loop_watch(keeper->loop, &keeper->listener, 0);
    fd_close(&keeper->listener.fd);
    network_unpublish(keeper->sandbox.network); /* our successor needs the ports */
}

static bool on_all_ended(void *context, UNUSED struct message *message)
{
    struct keeper *keeper = context;
    loop_stop_timer(keeper->loop, &keeper->grace);
    return true;
}

/* SIGTERM for every process, with time to end; closing the channel kills all at once. From here on
 * no command starts, or is reported as ended. */
static void terminate_all(struct keeper *keeper)
{
    const struct peer *init = &keeper->sandbox.peer;
    keeper->grace = (struct timer){.expired = on_time_up, .context = keeper};
    channel_on(init->channel, MESSAGE_TERMINATE, on_all_ended, keeper);
    channel_send(init->channel, MESSAGE_TERMINATE, 0, NULL);
    loop_start_timer(keeper->loop, &keeper->grace, SPAWN_GRACE_MS);
    while (keeper->grace.running && !init->lost)
        loop_turn(keeper->loop);
}

/* A server that the host can reach is in use though no call comes. Any other job is left over. */
static void end_unless_serving(struct keeper *keeper)
{
    AUTO_ARENA struct arena arena = {0};
    const struct plan *plan = keeper->order->plan;
    bool shares_loopback =
        plan->settings->network.mode == NETWORK_FULL && plan_is_beside_host(plan);
    struct residents residents = residents_ask(&arena, &keeper->sandbox.peer, shares_loopback);
    bool publishes = network_open_ports(keeper->sandbox.network)->published.count;
    keeper->is_idle = false;
    if (keeper->calls.first || residents.listen || (publishes && residents.ids.count))
        return;
    keeper->is_ending = true;
    if (residents.names)
        plan_keep_line(plan, arena_format(&arena,
                                          "the warm sandbox was ended after %s with no call, and "
                                          "%s with it; --publish PORT keeps a server up, and "
                                          "qodersbx.idleTimeout sets the time",
                                          units_time(&arena, plan->settings->idle_timeout_ms),
                                          residents.names));
}

static void tell_of_retirement(struct keeper *keeper)
{
    AUTO_ARENA struct arena arena = {0};
    const char *names = residents_ask(&arena, &keeper->sandbox.peer, false).names;
    if (names)
        plan_keep_line(keeper->order->plan,
                       arena_format(&arena,
                                    "the warm sandbox was replaced, since %s; that ended %s, so "
                                    "start again what you need",
                                    keeper->calls.why_stale.text, names));
}

static void serve(struct keeper *keeper, struct channel *first_client)
{
    struct calls *calls = &keeper->calls;
    const struct peer *init = &keeper->sandbox.peer;
    keeper->idle = (struct timer){.expired = on_idle, .context = keeper};
    keeper->policy_look = (struct timer){.expired = on_policy_look, .context = keeper};
    keeper->policy_stamp = keeper->order->plan->settings->managed.stamp;
    loop_start_timer(keeper->loop, &keeper->policy_look, POLICY_LOOK_MS);
    struct audit_settings audit = keeper->order->plan->settings->audit;
    audit_configure(&(struct audit_settings){
        .keep_ms = audit.keep_ms, .syslog = audit.syslog, .session = init->name});
    fcntl(FIRST_CLIENT, F_SETFL, O_NONBLOCK); /* ends die_with_first_client() */
    calls_add(calls, first_client, true);
    while (!keeper->is_ending && !init->lost && (!calls->is_stale || calls_are_served(calls))) {
        if (calls->first)
            loop_stop_timer(keeper->loop, &keeper->idle);
        else if (!keeper->idle.running)
            loop_start_timer(keeper->loop, &keeper->idle,
                             keeper->order->plan->settings->idle_timeout_ms);
        loop_turn(keeper->loop);
        if (keeper->is_idle)
            end_unless_serving(keeper);
        settle_calls(calls);
        if (calls->is_stale)
            stop_listening(keeper);
    }
    if (calls->is_stale && !keeper->is_ending)
        tell_of_retirement(keeper);
    stop_listening(keeper);
    calls->is_stale = true;
    loop_watch(keeper->loop, &keeper->signals, 0); /* an unread one would keep the loop busy */
    terminate_all(keeper);
    calls_review_last(calls); /* for a client that waits to start our successor */
    calls_fail_all(calls, init->lost ? init->fault.text : "the warm sandbox was stopped");
    fit_stop(&calls->fit);
    sandbox_stop(&keeper->sandbox);
    calls_review_last(calls);
    slot_clear(&keeper->slot);
    session_changes_log(keeper->order->plan, init->name);
    warm_list_leave(keeper->arena, keeper->slot.folder, init->name);
}

/* Of a pull or a build, while the loop does not turn. Waits for room first, since a write that
 * found none would raise SIGIO later. */
static void tell_first_client(void *channel, const struct event *event)
{
    poll(&(struct pollfd){.fd = FIRST_CLIENT, .events = POLLOUT}, 1, -1);
    event_message_send(channel, event);
    channel_flush(channel);
}

static void refuse_first_client(struct channel *channel, bool is_final, const struct error *error)
{
    channel_send_text(channel, MESSAGE_FAILED, is_final ? KEEPER_FAILED_FINALLY : KEEPER_FAILED,
                      error->text);
    channel_free(channel);
}

/* A start can take minutes, and nobody else waits for it. The client sends nothing before its
 * welcome, so only its end raises SIGIO. */
static void die_with_first_client(void)
{
    process_reset_signals();
    signal(SIGPIPE, SIG_IGN);
    fcntl(FIRST_CLIENT, F_SETOWN, getpid());
    fcntl(FIRST_CLIENT, F_SETFL, O_NONBLOCK | O_ASYNC);
}

/* The first call's soft limits are its own. The stack's also decides the layout of a program. */
static void raise_limits(void)
{
    static const unsigned resources[] = {RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_AS,
                                         RLIMIT_NPROC};
    struct rlimit limit;
    process_raise_file_limit();
    for (size_t i = 0; i < COUNT_OF(resources); i++)
        if (getrlimit(resources[i], &limit) == 0)
            setrlimit(resources[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static _Noreturn void keep(struct arena *arena, const struct keeper_order *order, int client)
{
    if (setsid() < 0 || chdir("/") < 0 ||
        !process_keep_descriptors((int[]){-1, -1, -1, client}, FIRST_CLIENT + 1))
        _exit(STATUS_FAILED);
    fcntl(FIRST_CLIENT, F_SETFD, FD_CLOEXEC);
    process_set_title("qodersbx-keeper");
    if (order->plan->settings->task.name)
        task_hold_again(&order->plan->settings->workspace);
    struct keeper keeper = {.arena = arena, .order = order, .loop = loop_new()};
    struct error error;
    struct channel *first_client = keeper_channel(keeper.loop, FIRST_CLIENT);
    event_listen(tell_first_client, first_client);
    die_with_first_client();
    raise_limits();
    if (!sandbox_start(arena, keeper.loop, order->runtime, order->probe, order->plan,
                       &keeper.sandbox, &error)) {
        refuse_first_client(first_client, keeper.sandbox.instance.failure_is_final, &error);
    } else if (!open_for_clients(&keeper, &error)) {
        sandbox_stop(&keeper.sandbox);
        refuse_first_client(first_client, true, &error);
    } else {
        serve(&keeper, first_client);
    }
    _exit(0);
}

int keeper_spawn(struct arena *arena, const struct keeper_order *order, struct error *error)
{
    int ends[2] = {-1, -1};
    pid_t child = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    /* A grandchild, so that it is no job of the caller's and nobody has to wait for it. */
    if (child == 0) {
        if (fork() == 0)
            keep(arena, order, ends[1]);
        _exit(0);
    }
    fd_close(&ends[1]);
    if (child < 0) {
        error_errno(error, "cannot start the keeper");
        fd_close(&ends[0]);
        return -1;
    }
    waitpid(child, NULL, 0);
    return ends[0];
}

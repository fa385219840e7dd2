#include "network/keys/key_process.h"

#include "base/event.h"
#include "base/file.h"
#include "base/packet.h"
#include "base/process.h"
#include "formats/request_rule.h"
#include "network/worker.h"
#include "policy/settings/key_grant.h"
#include "policy/settings/snapshot.h"
#include "protocol/wire.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { END_MS = 6000 };

struct key_process {
    struct arena arena;
    pid_t pid;
    int orders;
    const char *folder;
    VECTOR(struct domain_pattern) inspected;
};

static bool spawn(struct key_process *process, const struct plan *plan, int reports,
                  struct error *error)
{
    struct arena *arena = &process->arena;
    AUTO_BUFFER struct buffer snapshot = {0};
    snapshot_write(plan->settings, &snapshot);
    AUTO_CLOSE int settings = memfd_create("settings", MFD_CLOEXEC);
    int ends[2];
    bool is_written = settings >= 0 && file_write_all(settings, snapshot.bytes, snapshot.length) &&
                      lseek(settings, 0, SEEK_SET) == 0;
    explicit_bzero(snapshot.bytes, snapshot.length);
    if (!is_written || !packet_make_pair(ends))
        return error_errno(error, "cannot start the key process");
    /* No copies, which would leave the keys in our heap. */
    struct strings environment = {0};
    strings_add(
        arena, &environment,
        arena_format(arena, "PATH=%s", process_safe_path(arena, &plan->settings->writable)));
    for (char **entry = environ; *entry; entry++)
        if (!text_starts_with(*entry, "PATH="))
            strings_add(arena, &environment, *entry);
    process->folder = plan_authority_folder(arena, plan);
    struct strings arguments = {0};
    STRINGS_ADD(arena, &arguments, "/proc/self/exe", KEY_PROCESS_FLAG, process->folder);
    strings_add_all(arena, &arguments, &plan->certificates);
    int descriptors[] = {-1, -1, -1, settings, ends[1], reports};
    process->orders = ends[0];
    process->pid =
        process_start(&(struct process_options){.arguments = arguments.items,
                                                .environment = environment.items,
                                                .descriptors = descriptors,
                                                .descriptor_count = COUNT_OF(descriptors)},
                      error);
    close(ends[1]);
    return process->pid > 0;
}

/* The process bounds the time that a key's command may take. */
static bool read_answer(struct arena *arena, const struct key_process *process,
                        struct strings *stand_ins, struct error *error)
{
    AUTO_BUFFER struct buffer packet = {0};
    ssize_t got;
    do
        got = recv(process->orders, buffer_reserve(&packet, KEY_PROCESS_ANSWER_MAX),
                   KEY_PROCESS_ANSWER_MAX, 0);
    while (got < 0 && errno == EINTR);
    struct wire answer = {.next = (unsigned char *)packet.bytes, .left = (size_t)LARGER(got, 0)};
    const char *failure = wire_get_text(&answer, arena);
    struct strings notices = wire_get_strings(&answer, arena);
    *stand_ins = wire_get_strings(&answer, arena);
    if (!wire_is_whole(&answer))
        return error_set(error, "the key process did not start");
    EACH (notice, &notices)
        event_notice("%s", *notice);
    return !*failure || error_set(error, "%s", failure);
}

static void list_inspected(struct key_process *process, const struct network_settings *network,
                           const struct strings *stand_ins)
{
    struct arena *arena = &process->arena;
    struct key_grants grants = key_grant_list(arena, &network->keys);
    struct error ignored;
    struct key_host host;
    struct request_rule rule;
    EACH (grant, &grants)
        EACH (text, &grant->hosts)
            if (strings_lookup(stand_ins, grant->name) &&
                key_grant_parse_host(arena, *text, &host, &ignored))
                PUSH(arena, &process->inspected, host.pattern);
    EACH (text, &network->requests)
        if (request_rule_parse(arena, text->value, &rule, &ignored))
            PUSH(arena, &process->inspected, rule.pattern);
}

struct key_process *key_process_start(struct arena *arena, const struct plan *plan, int reports,
                                      struct strings *stand_ins, struct error *error)
{
    struct key_process *process = memory_new(sizeof *process);
    process->orders = -1;
    if (spawn(process, plan, reports, error) && read_answer(arena, process, stand_ins, error)) {
        list_inspected(process, &plan->settings->network, stand_ins);
        return process;
    }
    key_process_stop(process);
    key_process_free(process);
    return NULL;
}

bool key_process_inspects(const struct key_process *process, const struct domain *target)
{
    if (!process)
        return false;
    EACH (pattern, &process->inspected)
        if (domain_matches_host(pattern, target))
            return true;
    return false;
}

bool key_process_insert(const struct key_process *process, struct key_order order,
                        const char *proxy_fields, int *server)
{
    int ends[2];
    AUTO_CLOSE int real = fd_take(server);
    order.is_to_proxy = proxy_fields;
    snprintf(order.proxy_fields, sizeof order.proxy_fields, "%s", proxy_fields ?: "");
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    if (packet_send(process->orders, &order, sizeof order, (int[]){ends[1], real, -1}))
        *server = fd_take(&ends[0]);
    fd_close(&ends[0]);
    fd_close(&ends[1]);
    return *server >= 0;
}

static bool hand_over(const struct key_process *process, const struct key_order *order,
                      struct connection *client, const struct connection *server)
{
    int ends[2] = {-1, -1};
    bool is_sent =
        pipe2(ends, O_CLOEXEC) == 0 && packet_send(process->orders, order, sizeof *order,
                                                   (int[]){client->fd, server->fd, ends[1]});
    fd_close(&ends[1]);
    if (is_sent)
        connection_close(client);
    /* The server's socket stays with us meanwhile, for `qodersbx revoke`. */
    struct pollfd end[2] = {{.fd = ends[0]}};
    while (is_sent && worker_poll(end, 1, WORKER_NO_TIMEOUT) && !end->revents)
        continue;
    fd_close(&ends[0]);
    return is_sent;
}

bool key_process_join(const struct key_process *process, struct key_order order,
                      struct connection *client, struct connection *server)
{
    order.is_tunnel = true;
    bool is_inspected = key_process_inspects(process, &order.target);
    if (is_inspected && !client->held.length && !server->held.length)
        return hand_over(process, &order, client, server);
    /* What we have read already can only be passed on through a socket of our own. */
    int inserted = is_inspected ? fcntl(server->fd, F_DUPFD_CLOEXEC, 0) : -1;
    if (is_inspected && (!key_process_insert(process, order, NULL, &inserted) ||
                         dup3(inserted, server->fd, O_CLOEXEC) < 0))
        return false;
    fd_close(&inserted);
    connection_join(client, server);
    return true;
}

bool key_process_has_ended(const struct key_process *process)
{
    return process && poll(&(struct pollfd){.fd = process->orders}, 1, 0) > 0;
}

void key_process_stop(struct key_process *process)
{
    if (!process || process->pid <= 0)
        return;
    shutdown(process->orders, SHUT_RDWR);
    struct error ignored;
    if (process_wait(process->pid, END_MS) != 0) /* else it has done that itself */
        file_remove_tree(AT_FDCWD, process->folder, &ignored);
}

void key_process_free(struct key_process *process)
{
    if (!process)
        return;
    fd_close(&process->orders);
    arena_free(&process->arena);
    free(process);
}

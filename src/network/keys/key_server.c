#include "network/keys/key_server.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/packet.h"
#include "base/process.h"
#include "network/keys/inspection.h"
#include "network/keys/trust_files.h"
#include "network/worker.h"
#include "policy/settings/snapshot.h"
#include "protocol/wire.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

enum { SETTINGS_MAX = 64 * 1024 * 1024, DRAIN_MS = 5000, DRAIN_STEP_MS = 1 };

static struct arena arena;
static struct settings settings;
static struct inspector inspector;

static bool read_settings(struct error *error)
{
    AUTO_BUFFER struct buffer snapshot = {0};
    AUTO_CLOSE int fd = KEY_PROCESS_SETTINGS;
    return (file_read_fd(fd, SETTINGS_MAX, &snapshot) &&
            snapshot_read(&arena, snapshot.bytes, snapshot.length, &settings)) ||
           error_set(error, "the key process cannot read its settings");
}

static bool read_rules(struct error *error)
{
    EACH (text, &settings.network.requests) {
        struct request_rule rule;
        if (!request_rule_parse(&arena, text->value, &rule, error))
            return false;
        PUSH(&arena, &inspector.rules, rule);
    }
    return true;
}

static bool prepare(const char *folder, struct strings *notices, struct error *error)
{
    if (prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) < 0)
        return error_errno(error, "cannot protect the key process from tracing");
    return read_settings(error) && read_rules(error) &&
           keyring_fill(&arena, &settings, &inspector.keyring, notices, error) &&
           authority_make(&arena, &inspector.authority, error) &&
           trust_files_write(folder, &inspector.authority, error);
}

static bool answer(const char *failure, const struct strings *notices)
{
    struct strings stand_ins = {0};
    EACH (key, &inspector.keyring)
        strings_add(&arena, &stand_ins,
                    arena_format(&arena, "%s=%s", key->grant.name, key->stand_in));
    AUTO_BUFFER struct buffer packet = {0};
    wire_put_text(&packet, failure);
    wire_put_strings(&packet, notices);
    wire_put_strings(&packet, &stand_ins);
    return packet_send(KEY_PROCESS_ORDERS, packet.bytes, packet.length, NULL);
}

struct taken_order {
    struct key_order order;
    int waiter;
};

static void serve_one(struct worker_task *task)
{
    struct taken_order *taken = task->context;
    inspection_run(&inspector, &taken->order, fd_take(&task->inside), fd_take(&task->outside));
    fd_close(&taken->waiter);
    free(taken);
}

static void serve(struct workers *workers)
{
    struct key_order order;
    int fds[PACKET_DESCRIPTORS];
    while (packet_receive(KEY_PROCESS_ORDERS, &order, sizeof order, fds, 0) == sizeof order) {
        struct taken_order *taken = memory_new(sizeof *taken);
        *taken = (struct taken_order){order, fds[2]};
        if (!workers_start(workers, (struct worker_task){.run = serve_one,
                                                         .context = taken,
                                                         .inside = fds[0],
                                                         .outside = fds[1]})) {
            fd_close(&taken->waiter);
            free(taken);
        }
    }
    workers_stop(workers);
    for (uint64_t deadline = clock_ms() + DRAIN_MS;
         workers_count(workers) && clock_ms() < deadline;)
        poll(NULL, 0, DRAIN_STEP_MS);
}

_Noreturn void key_server_run(char **operands)
{
    const char *folder = arena_copy(&arena, *operands);
    while (*++operands)
        strings_add(&arena, &inspector.authority.files, arena_copy(&arena, *operands));
    struct error error = {.text = "the key process cannot start its workers"};
    struct strings notices = {0};
    process_set_title("qodersbx-keys");
    signal(SIGPIPE, SIG_IGN);
    process_raise_file_limit();
    /* Started by hand, it must not remove a folder. */
    if (!packet_is_from_owner(KEY_PROCESS_ORDERS))
        _exit(STATUS_FAILED);
    struct workers *workers = workers_new();
    bool is_ready = workers && prepare(folder, &notices, &error);
    if (answer(is_ready ? "" : error.text, &notices) && is_ready)
        serve(workers);
    file_remove_tree(AT_FDCWD, folder, &error);
    _exit(0);
}

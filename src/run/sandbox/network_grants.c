#include "run/sandbox/network_grants.h"

#include "base/packet.h"
#include "base/state.h"
#include "run/warm/slot.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum { PACKET_MAX = 128 * 1024, MET_MAX = 200, REQUEST_MS = 1000, ANSWER_MS = 10 * 1000 };

#define ENDING ".grants"

struct met_host {
    struct domain target;
    bool waits;
};

struct network_grants {
    struct arena arena;
    struct network_names *names;
    struct routes *routes;
    int folder;
    const char *file;
    struct watch listener;
    struct met_host met[MET_MAX]; /* the latest */
    size_t met_count;
    uint64_t saved;
};

/* By way of the descriptor, since the folder's own path may be too long for a socket. */
static socklen_t address_of(struct arena *arena, int folder, const char *file,
                            struct sockaddr_un *address)
{
    return address_to_unix(arena_format(arena, "/proc/self/fd/%d/%s", folder, file), address);
}

static struct wire await_packet(struct arena *arena, int fd, int timeout_ms)
{
    unsigned char *bytes = arena_alloc(arena, PACKET_MAX);
    bool has_come = poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
    ssize_t got = has_come ? recv(fd, bytes, PACKET_MAX, MSG_DONTWAIT) : 0;
    return (struct wire){.next = bytes, .left = (size_t)LARGER(got, 0)};
}

void network_grants_note(struct network_grants *grants, const struct domain *target, bool waits)
{
    for (size_t i = 0; i < SMALLER(grants->met_count, (size_t)MET_MAX); i++) {
        struct met_host *met = &grants->met[i];
        if (met->target.port == target->port && text_equal(met->target.name, target->name)) {
            met->waits = waits;
            return;
        }
    }
    grants->met[grants->met_count++ % MET_MAX] = (struct met_host){*target, waits};
}

static size_t change(struct arena *arena, struct network_grants *grants, const char *text,
                     enum grant_verb verb, struct strings *denials)
{
    struct domain_rules *rules = &grants->routes->rules;
    struct domain_change *made = arena_alloc(&grants->arena, sizeof *made);
    struct setting *setting = arena_alloc(&grants->arena, sizeof *setting);
    struct error ignored;
    if (!domain_parse_pattern(text, &made->rule.pattern, &ignored))
        return 0;
    *setting = (struct setting){arena_copy(&grants->arena, text), "qodersbx allow"};
    made->rule.setting = setting;
    made->allows = verb == GRANT_ALLOW || verb == GRANT_ALLOW_SAVED;
    made->earlier = rules->latest;
    rules->latest = made;
    /* A first domain narrows a proxy command's sandbox, which must then be replaced. */
    if (!rules->allows_all && (verb == GRANT_ALLOW_SAVED || verb == GRANT_REVOKE_SAVED))
        grants->saved +=
            made->allows ? plan_fingerprint_domain(text) : -plan_fingerprint_domain(text);
    if (!made->allows)
        return live_connections_cut(&grants->routes->live, &made->rule.pattern);
    struct ruling ruling = domain_rules_check(rules, &made->rule.pattern.base);
    if (ruling.kind == RULING_DENIED)
        strings_add(arena, denials,
                    arena_format(arena, "%s stays out of reach: '%s' is denied by %s", text,
                                 ruling.rule->value, ruling.rule->origin));
    return 0;
}

static void put_met(struct arena *arena, const struct network_grants *grants, bool waits,
                    struct buffer *answer)
{
    struct strings list = {0};
    for (size_t i = 0; i < SMALLER(grants->met_count, (size_t)MET_MAX); i++) {
        const struct met_host *met = &grants->met[i];
        enum ruling_kind ruling = domain_rules_check(&grants->routes->rules, &met->target).kind;
        if (met->waits == waits && ruling != RULING_ALLOWED && ruling != RULING_DENIED)
            strings_add(arena, &list, arena_copy(arena, domain_format(&met->target, 0).text));
    }
    wire_put_strings(answer, &list);
}

static void on_caller(void *context, UNUSED unsigned events)
{
    struct network_grants *grants = context;
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = accept4(grants->listener.fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0 || !packet_is_from_owner(fd))
        return;
    struct wire request = await_packet(&arena, fd, REQUEST_MS);
    enum grant_verb verb = wire_get_u32(&request);
    struct strings patterns = wire_get_strings(&request, &arena);
    if (!wire_is_whole(&request))
        return;
    struct strings denials = {0};
    size_t closed = 0;
    EACH (pattern, &patterns)
        closed += change(&arena, grants, *pattern, verb, &denials);
    network_names_refresh(grants->names);
    AUTO_BUFFER struct buffer answer = {0};
    wire_put_u32(&answer, (uint32_t)closed);
    put_met(&arena, grants, true, &answer);
    put_met(&arena, grants, false, &answer);
    wire_put_strings(&answer, &denials);
    packet_send(fd, answer.bytes, answer.length, NULL);
}

struct network_grants *network_grants_new(struct network_names *names, struct routes *routes,
                                          const char *workspace, struct error *error)
{
    struct network_grants *grants = memory_new(sizeof *grants);
    struct arena *arena = &grants->arena;
    grants->names = names;
    grants->routes = routes;
    grants->folder = slot_open_folder(arena, error);
    grants->file = arena_format(arena, "%s-%s" ENDING, state_workspace_id(arena, workspace),
                                names->peer->name);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    grants->listener = (struct watch){.fd = fd, .ready = on_caller, .context = grants};
    struct sockaddr_un address;
    socklen_t size = address_of(arena, grants->folder, grants->file, &address);
    if (bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, SOMAXCONN) == 0) {
        loop_watch(names->peer->loop, &grants->listener, LOOP_READ);
        return grants;
    }
    if (grants->folder >= 0)
        error_errno(error, "cannot open the socket for `qodersbx revoke`");
    network_grants_stop(grants);
    network_grants_free(grants);
    return NULL;
}

uint64_t network_grants_saved(const struct network_grants *grants, uint64_t at_start)
{
    return at_start + (grants ? grants->saved : 0);
}

void network_grants_stop(struct network_grants *grants)
{
    loop_watch(grants->names->peer->loop, &grants->listener, 0);
    unlinkat(grants->folder, grants->file, 0);
    fd_close(&grants->listener.fd);
    fd_close(&grants->folder);
}

void network_grants_free(struct network_grants *grants)
{
    arena_free(&grants->arena);
    free(grants);
}

static void add_each_once(struct arena *arena, struct strings *list, struct wire *answer)
{
    struct strings more = wire_get_strings(answer, arena);
    EACH (text, &more)
        strings_add_once(arena, list, *text);
}

static bool tell_one(struct arena *arena, int folder, const char *file,
                     const struct buffer *request, struct grant_answers *answers)
{
    struct sockaddr_un address;
    socklen_t size = address_of(arena, folder, file, &address);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (connect(fd, (struct sockaddr *)&address, size) < 0)
        return errno == ENOENT || (errno == ECONNREFUSED && (unlinkat(folder, file, 0), true));
    packet_send(fd, request->bytes, request->length, NULL);
    struct wire answer = await_packet(arena, fd, ANSWER_MS);
    answers->closed += wire_get_u32(&answer);
    add_each_once(arena, &answers->waiting, &answer);
    add_each_once(arena, &answers->refused, &answer);
    add_each_once(arena, &answers->denials, &answer);
    answers->sandboxes += wire_is_whole(&answer);
    return wire_is_whole(&answer) || faccessat(folder, file, F_OK, 0) < 0;
}

bool network_grants_tell(struct arena *arena, const char *workspace, enum grant_verb verb,
                         const struct strings *patterns, struct grant_answers *answers,
                         struct error *error)
{
    AUTO_CLOSE int folder = slot_open_folder(arena, error);
    struct dirent **entries = NULL;
    int count = folder < 0 ? -1 : scandirat(folder, ".", &entries, NULL, NULL);
    if (count < 0)
        return folder >= 0 && error_errno(error, "cannot list the running sandboxes");
    AUTO_BUFFER struct buffer request = {0};
    wire_put_u32(&request, verb);
    wire_put_strings(&request, patterns);
    const char *prefix = arena_format(arena, "%s-", state_workspace_id(arena, workspace));
    bool all_heard = true;
    for (int i = 0; i < count; i++) {
        const char *file = entries[i]->d_name;
        const char *name = text_after(file, prefix);
        if (name && text_ends_with(file, ENDING) &&
            !tell_one(arena, folder, file, &request, answers))
            all_heard = error_set(error,
                                  "the sandbox %.*s did not answer; resume it if it is suspended, "
                                  "and run this where it was started",
                                  (int)(strlen(name) - strlen(ENDING)), name);
        free(entries[i]);
    }
    free(entries);
    return all_heard;
}

#include "network/keys/inspection.h"

#include "base/map.h"
#include "formats/stand_in.h"
#include "network/exchange.h"
#include "network/tls.h"
#include "network/worker.h"

#include <string.h>
#include <sys/socket.h>

enum { PATH_SHOWN = 120, SERVER_HANDSHAKE_MS = 30 * 1000 };

struct inspection {
    struct inspector *inspector;
    const struct key_order *order;
    const struct domain *target;
    struct arena arena;
    struct exchange exchange;
    struct screen screen;
    struct strings screened; /* the values that it has */
    struct map sent;         /* the names of keys */
    bool has_rules;
    struct route_fault fault;
};

static void report(struct inspection *inspection)
{
    inspection->fault.trouble.source = inspection->order->source;
    if (inspection->fault.trouble.kind != TROUBLE_NONE)
        trouble_post(&(int){KEY_PROCESS_REPORTS}, &inspection->fault.trouble);
}

/* For the client and the user. Returns false. */
#define FAIL(inspection, status, ...)                       \
    (route_fail(&(inspection)->fault, status, __VA_ARGS__), \
     route_report(&(inspection)->fault, TROUBLE_FAILED, (inspection)->target, ""))

static bool meet_client(struct inspection *inspection)
{
    struct connection *client = &inspection->exchange.client;
    const char *host = inspection->target->name;
    client->tls = authority_meet_client(&inspection->inspector->authority, inspection->target);
    const char *cause = client->tls ? tls_shake_hands(client->tls, client->fd, EXCHANGE_HEAD_MS)
                                    : "no certificate could be made";
    if (cause)
        return FAIL(inspection, 400,
                    "a client's TLS to %s failed: %s; for this host it must speak HTTP/1.1 and "
                    "trust the bundle in SSL_CERT_FILE (see `man qodersbx-keys`)",
                    host, cause);
    return true;
}

static bool check_server_name(struct inspection *inspection)
{
    SSL *tls = inspection->exchange.client.tls;
    const char *asked = tls ? libssl.SSL_get_servername(tls, TLSEXT_NAMETYPE_host_name) : NULL;
    struct domain named;
    return !asked ||
           (domain_parse(asked, strlen(asked), 0, &named) &&
            domain_is_same_host(&named, inspection->target)) ||
           FAIL(inspection, 400, "refused a request: its TLS names another host than %s",
                inspection->target->name);
}

static bool meet_server(struct inspection *inspection)
{
    struct connection *server = &inspection->exchange.server;
    if (!inspection->exchange.client.tls || server->tls)
        return true;
    server->tls = authority_meet_server(&inspection->inspector->authority, inspection->target);
    const char *cause = server->tls ? tls_shake_hands(server->tls, server->fd, SERVER_HANDSHAKE_MS)
                                    : "it could not be set up";
    return !cause ||
           FAIL(inspection, 502,
                "nothing was sent to %s, whose TLS failed: %s; to trust another certificate "
                "authority, name it in SSL_CERT_FILE, outside the sandbox",
                domain_format(inspection->target, 0).text, cause);
}

static bool refuse_request(struct inspection *inspection, struct arena *arena,
                           const struct http_request *request, const char *path)
{
    const char *rule = arena_format(arena, "%.20s %s%.*s%s", request->method,
                                    domain_format(inspection->target, 0).text, PATH_SHOWN, path,
                                    strlen(path) > PATH_SHOWN ? "*" : "");
    const char *remedy = arena_format(arena, "--allow-request %s", text_quote(arena, rule));
    route_fail(&inspection->fault, 403, "refused a request that no rule for %s allows; %s does",
               inspection->target->name, remedy);
    return route_report(&inspection->fault, TROUBLE_REFUSED, inspection->target, remedy);
}

static bool check_rules(struct inspection *inspection, struct arena *arena,
                        const struct http_request *request)
{
    /* Some servers take the method or the path from these. */
    static const char *const overriding[] = {"X-HTTP-Method-Override", "X-HTTP-Method",
                                             "X-Method-Override", "X-Original-URL",
                                             "X-Rewrite-URL"};
    const char *host = inspection->target->name;
    if (!inspection->has_rules)
        return true;
    const char *path = request_rule_path(arena, request->path);
    if (!path)
        return FAIL(inspection, 400,
                    "refused a request to %s: its path is ambiguous, as with .., // or ;", host);
    for (size_t i = 0; i < COUNT_OF(overriding); i++)
        if (http_find_field(&request->head, overriding[i]))
            return FAIL(inspection, 403, "refused a request to %s: %s would get past its rules",
                        host, overriding[i]);
    EACH (rule, &inspection->inspector->rules)
        if (domain_matches_host(&rule->pattern, inspection->target) &&
            request_rule_matches(rule, request->method, path))
            return true;
    return refuse_request(inspection, arena, request, path);
}

static void screen_value(struct inspection *inspection, const struct held_key *key,
                         const char *value)
{
    struct arena *arena = &inspection->arena;
    if (strings_contain(&inspection->screened, value))
        return;
    strings_add(arena, &inspection->screened, value);
    screen_add_key(arena, &inspection->screen, value, stand_in_make(arena, key->grant.name, value));
    inspection->exchange.server.screen = &inspection->screen;
}

/* The request goes on with the stand-in, and the user hears why it will fail. */
static void tell_of_unsent(struct inspection *inspection, const struct held_key *key,
                           const char *why)
{
    FAIL(inspection, 400, "%s got the stand-in for %s: %s", inspection->target->name,
         key->grant.name, why);
    report(inspection);
}

static void tell_of_sent(struct inspection *inspection, const struct held_key *key)
{
    struct trouble sent = {.kind = TROUBLE_KEY_SENT, .source = inspection->order->source};
    if (!map_add(&inspection->arena, &inspection->sent, key->grant.name))
        return;
    error_write(&sent.line, 0, "%s", key->grant.name);
    trouble_post(&(int){KEY_PROCESS_REPORTS}, &sent);
}

static bool add_key(struct inspection *inspection, struct arena *arena, struct held_key *key,
                    struct http_request *request)
{
    if (!keyring_is_for(key, inspection->target, false))
        return true;
    bool is_named = keyring_is_named(arena, key, &request->head);
    struct error error;
    const char *value = keyring_value(&inspection->inspector->keyring, key, &error);
    if (!value)
        return !is_named || FAIL(inspection, 502, "%s", error.text);
    screen_value(inspection, key, value);
    if (is_named && keyring_is_for(key, inspection->target, !request->wants_tls)) {
        keyring_put_in(arena, key, value, &request->head);
        inspection->exchange.has_sent_key = true;
        tell_of_sent(inspection, key);
    } else if (is_named) {
        tell_of_unsent(inspection, key,
                       "a key goes over plain HTTP only to a host named with http://");
    } else if (strstr(request->path, key->stand_in)) {
        tell_of_unsent(inspection, key, "a key is put into headers, and not into a URL");
    }
    return true;
}

static bool add_keys(struct inspection *inspection, struct arena *arena,
                     struct http_request *request)
{
    struct http_head *head = &request->head;
    inspection->exchange.has_sent_key = false;
    EACH (key, &inspection->inspector->keyring)
        if (!add_key(inspection, arena, key, request))
            return false;
    if (inspection->exchange.has_sent_key) {
        /* The screen cannot see into what is compressed. */
        http_remove_fields(head, "Sec-WebSocket-Extensions");
        http_remove_fields(head, "Accept-Encoding");
        PUSH(arena, &head->fields, (struct http_field){"Accept-Encoding", "identity"});
    }
    return true;
}

static enum exchange_end serve_request(struct inspection *inspection)
{
    AUTO_ARENA struct arena arena = {0};
    struct exchange *exchange = &inspection->exchange;
    const struct key_order *order = inspection->order;
    struct http_request request;
    size_t length;
    if (!exchange_await_head(exchange, EXCHANGE_HEAD_MS, &length, &inspection->fault))
        return EXCHANGE_FAILED;
    const char *wrong = http_parse_request_to(&arena, exchange->client.held.bytes, length,
                                              inspection->target, &request);
    buffer_consume(&exchange->client.held, length);
    request.wants_tls = exchange->client.tls;
    /* After any other, such as h2c, further requests would pass unread. */
    if (request.head.upgrade && strcasecmp(request.head.upgrade, "websocket") != 0)
        request.head.upgrade = NULL;
    if ((wrong &&
         !FAIL(inspection, 400, "refused a request to %s: %s", inspection->target->name, wrong)) ||
        !check_server_name(inspection) || !check_rules(inspection, &arena, &request) ||
        !meet_server(inspection) || !add_keys(inspection, &arena, &request))
        return EXCHANGE_FAILED;
    return exchange_pass(exchange, &request, order->is_to_proxy ? order->proxy_fields : NULL,
                         &inspection->fault);
}

/* An idle connection ends when the server ends it, so that no request is sent into the void. */
static bool await_request(struct exchange *exchange)
{
    while (!exchange->client.held.length) {
        struct pollfd fds[3] = {{.fd = exchange->client.fd, .events = POLLIN},
                                {.fd = exchange->server.fd, .events = POLLIN}};
        if (!worker_poll(fds, 2, WORKER_NO_TIMEOUT))
            return false;
        if (fds[1].revents && (transfer_receive(&exchange->server) >= 0 || errno != EAGAIN))
            return false;
        ssize_t got = fds[0].revents ? transfer_receive(&exchange->client) : 1;
        if (!got || (got < 0 && errno != EAGAIN))
            return false;
    }
    return !exchange->server.held.length && exchange_await_client(exchange, exchange->stall_ms);
}

static void serve_requests(struct inspection *inspection)
{
    struct exchange *exchange = &inspection->exchange;
    enum exchange_end end = EXCHANGE_GOES_ON;
    for (; end == EXCHANGE_GOES_ON && await_request(exchange); exchange->is_reused = true)
        end = serve_request(inspection);
    if (end != EXCHANGE_FAILED)
        return;
    report(inspection);
    exchange_send_fault(exchange, &inspection->fault);
}

/* The client's first byte, which stays unread; -1 if the server speaks first, or none comes. */
static int peek(const struct exchange *exchange)
{
    struct pollfd fds[3] = {{.fd = exchange->client.fd, .events = POLLIN},
                            {.fd = exchange->server.fd, .events = POLLIN}};
    unsigned char first;
    worker_poll(fds, 2, WORKER_NO_TIMEOUT);
    return recv(exchange->client.fd, &first, 1, MSG_PEEK) == 1 ? first : -1;
}

static void serve(struct inspection *inspection)
{
    struct exchange *exchange = &inspection->exchange;
    bool is_http = inspection->has_rules || !inspection->order->is_tunnel;
    EACH (key, &inspection->inspector->keyring)
        is_http |= keyring_is_for(key, inspection->target, true);
    int first = peek(exchange);
    if (first == TLS_FIRST_BYTE && inspection->order->is_tunnel) {
        if (meet_client(inspection))
            serve_requests(inspection);
        else
            report(inspection);
    } else if (is_http) {
        serve_requests(inspection);
    } else {
        connection_join(&exchange->client, &exchange->server); /* such as SSH; it gets no key */
    }
}

void inspection_run(struct inspector *inspector, const struct key_order *order, int client,
                    int server)
{
    struct inspection inspection = {
        .inspector = inspector,
        .order = order,
        .target = &order->target,
        .exchange = {.client.fd = client,
                     .server.fd = server,
                     .reached = order->target,
                     .stall_ms = EXCHANGE_HEAD_MS * EXCHANGE_PAUSE_FACTOR}};
    EACH (rule, &inspector->rules)
        inspection.has_rules |= domain_matches_host(&rule->pattern, &order->target);
    if (client >= 0 && server >= 0)
        serve(&inspection);
    shutdown(inspection.exchange.server.fd, SHUT_WR); /* the proxy has a copy */
    connection_close(&inspection.exchange.server);
    connection_linger(&inspection.exchange.client);
    connection_close(&inspection.exchange.client);
    buffer_free(&inspection.screen.window);
    arena_free(&inspection.arena);
}

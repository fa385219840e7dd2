#include "network/proxy.h"

#include "base/clock.h"
#include "formats/socks.h"
#include "network/exchange.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { ASK_LOOK_MS = 25 };

struct proxy {
    struct arena arena;
    struct routes routes;
    int head_timeout_ms;
    int ask_timeout_ms;
};

static struct setting_list copy_list(struct arena *arena, const struct setting_list *list)
{
    struct setting_list copy = {0};
    EACH (item, list)
        PUSH(arena, &copy,
             (struct setting){arena_copy(arena, item->value),
                              arena_copy(arena, item->origin ? item->origin : "the settings")});
    return copy;
}

struct proxy *proxy_new(const struct proxy_options *options, struct error *error)
{
    struct proxy *proxy = memory_new(sizeof *proxy);
    struct arena *arena = &proxy->arena;
    struct routes *routes = &proxy->routes;
    proxy->head_timeout_ms = options->head_timeout_ms ?: EXCHANGE_HEAD_MS;
    proxy->ask_timeout_ms = options->ask_timeout_ms;
    *routes = (struct routes){.reach_command = options->reach_command,
                              .context = options->context,
                              .report = options->report,
                              .report_context = options->report_context,
                              .keys = options->keys,
                              .live.lock = PTHREAD_MUTEX_INITIALIZER};
    struct network_settings network = *options->network;
    network.allow_domains = copy_list(arena, &network.allow_domains);
    network.deny_domains = copy_list(arena, &network.deny_domains);
    if (domain_rules_build(arena, &network, &routes->rules, error) &&
        (routes->reach_command ||
         upstream_read(arena, options->environment, &routes->upstream, error)))
        return proxy;
    proxy_free(proxy);
    return NULL;
}

struct routes *proxy_routes(struct proxy *proxy)
{
    return &proxy->routes;
}

void proxy_free(struct proxy *proxy)
{
    arena_free(&proxy->arena);
    free(proxy);
}

static void report(const struct proxy *proxy, const struct exchange *exchange,
                   struct route_fault *fault)
{
    fault->trouble.source = exchange->source;
    if (fault->trouble.kind != TROUBLE_NONE && proxy->routes.report)
        proxy->routes.report(proxy->routes.report_context, &fault->trouble);
}

static bool is_unlisted(const struct exchange *exchange, const struct domain *target)
{
    return domain_rules_check(&exchange->routes->rules, target).kind == RULING_UNLISTED;
}

/* As route_admits(), once the user has had the time to allow the target. */
static bool admit(const struct proxy *proxy, struct exchange *exchange, const struct domain *target,
                  struct route_fault *fault)
{
    if (proxy->ask_timeout_ms && is_unlisted(exchange, target)) {
        AUTO_ARENA struct arena arena = {0};
        struct domain_text host = domain_format(target, 0);
        route_fail(fault, 403,
                   "a connection to %s waits up to %d s; `qodersbx allow %s`, run outside the "
                   "sandbox, lets it through",
                   host.text, proxy->ask_timeout_ms / 1000, text_quote(&arena, host.text));
        route_report(fault, TROUBLE_WAITS, target, "");
        fault->trouble.unlisted = *target;
        report(proxy, exchange, fault);
        uint64_t deadline = clock_ms() + (uint64_t)proxy->ask_timeout_ms;
        struct pollfd gone[2] = {{.fd = exchange->client.fd}};
        while (is_unlisted(exchange, target) && clock_ms() < deadline && !worker_is_stopping() &&
               !worker_poll(gone, 1, ASK_LOOK_MS))
            continue;
    }
    return route_admits(exchange->routes, target, fault);
}

static bool open_tunnel(const struct proxy *proxy, struct exchange *exchange,
                        const struct domain *target, struct route_fault *fault)
{
    connection_close(&exchange->server);
    return admit(proxy, exchange, target, fault) &&
           route_open(exchange->routes, target, true, exchange->source, &exchange->server, fault);
}

static void join(struct exchange *exchange, const struct domain *target)
{
    struct key_order order = {.target = *target, .source = exchange->source};
    if (!key_process_join(exchange->routes->keys, order, &exchange->client, &exchange->server))
        connection_reset(&exchange->client);
}

static enum socks_reply open_for_socks(const struct proxy *proxy, struct exchange *exchange,
                                       size_t length, struct domain *target)
{
    enum socks_reply reply = socks_parse_request(exchange->client.held.bytes, length, target);
    buffer_consume(&exchange->client.held, length);
    struct route_fault fault;
    if (reply != SOCKS_GRANTED || open_tunnel(proxy, exchange, target, &fault))
        return reply;
    report(proxy, exchange, &fault);
    return fault.status == 403 ? SOCKS_NOT_ALLOWED : SOCKS_UNREACHABLE;
}

static void serve_socks(const struct proxy *proxy, struct exchange *exchange)
{
    struct connection *client = &exchange->client;
    AUTO_BUFFER struct buffer answer = {0};
    size_t length;
    if (connection_await(client, socks_greeting_length, proxy->head_timeout_ms, &length) !=
        CONNECTION_OK)
        return;
    bool agreed = socks_answer_greeting(client->held.bytes, length, &answer);
    buffer_consume(&client->held, length);
    if (!connection_send(client, &answer) || !agreed ||
        connection_await(client, socks_request_length, proxy->head_timeout_ms, &length) !=
            CONNECTION_OK)
        return;
    struct domain target;
    enum socks_reply reply = open_for_socks(proxy, exchange, length, &target);
    buffer_truncate(&answer, 0);
    socks_write_reply(&answer, reply);
    if (connection_send(client, &answer) && reply == SOCKS_GRANTED)
        join(exchange, &target);
}

static bool read_request(const struct proxy *proxy, struct exchange *exchange, struct arena *arena,
                         struct http_request *request, struct route_fault *fault)
{
    struct buffer *held = &exchange->client.held;
    if (!isalpha((unsigned char)held->bytes[0]))
        return route_fail(fault, 400, "this proxy speaks plain HTTP and SOCKS5");
    size_t length;
    if (!exchange_await_head(exchange, proxy->head_timeout_ms, &length, fault))
        return false;
    const char *wrong = http_parse_request(arena, held->bytes, length, request);
    buffer_consume(held, length);
    return !wrong || route_fail(fault, 400, "bad request: %s", wrong);
}

static enum exchange_end serve_tunnel(const struct proxy *proxy, struct exchange *exchange,
                                      const struct domain *target, struct route_fault *fault)
{
    if (!open_tunnel(proxy, exchange, target, fault))
        return EXCHANGE_FAILED;
    AUTO_BUFFER struct buffer answer = {0};
    buffer_add_text(&answer, "HTTP/1.1 200 Connection established\r\n\r\n");
    if (connection_send(&exchange->client, &answer))
        join(exchange, target);
    return EXCHANGE_IS_LAST;
}

static enum exchange_end serve_request(const struct proxy *proxy, struct exchange *exchange,
                                       struct route_fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct http_request request;
    if (!read_request(proxy, exchange, &arena, &request, fault))
        return EXCHANGE_FAILED;
    if (request.is_tunnel)
        return serve_tunnel(proxy, exchange, &request.target, fault);
    return admit(proxy, exchange, &request.target, fault) ? exchange_run(exchange, &request, fault)
                                                          : EXCHANGE_FAILED;
}

static void serve_http(const struct proxy *proxy, struct exchange *exchange)
{
    struct route_fault fault;
    enum exchange_end end;
    do
        end = serve_request(proxy, exchange, &fault);
    while (end == EXCHANGE_GOES_ON && exchange_await_client(exchange, exchange->stall_ms));
    if (end != EXCHANGE_FAILED)
        return;
    report(proxy, exchange, &fault);
    exchange_send_fault(exchange, &fault);
}

static struct exchange begin_exchange(struct proxy *proxy, struct worker_task *task)
{
    return (struct exchange){.routes = &proxy->routes,
                             .client.fd = fd_take(&task->inside),
                             .source = task->source,
                             .server.fd = -1,
                             .stall_ms = proxy->head_timeout_ms * EXCHANGE_PAUSE_FACTOR};
}

void proxy_serve(struct worker_task *task)
{
    struct proxy *proxy = task->context;
    struct exchange exchange = begin_exchange(proxy, task);
    if (exchange_await_client(&exchange, proxy->head_timeout_ms))
        (exchange.client.held.bytes[0] == SOCKS_VERSION ? serve_socks : serve_http)(proxy,
                                                                                    &exchange);
    connection_close(&exchange.server);
    connection_linger(&exchange.client);
    connection_close(&exchange.client);
}

void proxy_serve_directly(struct worker_task *task)
{
    struct proxy *proxy = task->context;
    struct exchange exchange = begin_exchange(proxy, task);
    struct route_fault fault;
    if (open_tunnel(proxy, &exchange, &task->target, &fault)) {
        join(&exchange, &task->target);
    } else {
        /* Such a client cannot be told the cause, so the user is. */
        if (fault.trouble.kind == TROUBLE_NONE)
            route_report(&fault, TROUBLE_FAILED, &task->target, "");
        report(proxy, &exchange, &fault);
        connection_reset(&exchange.client);
    }
    connection_close(&exchange.server);
    connection_close(&exchange.client);
}

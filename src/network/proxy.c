#include "network/proxy.h"

#include "formats/socks.h"
#include "network/exchange.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEAD_TIMEOUT_MS = 10 * 1000,
    PAUSE_FACTOR = 12, /* between requests, and within a body, a client may take longer */
};

struct proxy {
    struct arena arena;
    struct routes routes;
    trouble_sink *report;
    void *report_context;
    int head_timeout_ms;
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
    proxy->head_timeout_ms = options->head_timeout_ms ? options->head_timeout_ms : HEAD_TIMEOUT_MS;
    proxy->report = options->report;
    proxy->report_context = options->report_context;
    *routes = (struct routes){.reach_command = options->reach_command, .context = options->context};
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

void proxy_free(struct proxy *proxy)
{
    arena_free(&proxy->arena);
    free(proxy);
}

static void report(const struct proxy *proxy, const struct exchange *exchange,
                   struct route_fault *fault)
{
    fault->trouble.client_port = exchange->client_port;
    if (fault->trouble.kind != TROUBLE_NONE && proxy->report)
        proxy->report(proxy->report_context, &fault->trouble);
}

static enum socks_reply open_for_socks(const struct proxy *proxy, struct exchange *exchange,
                                       size_t length, struct domain *target)
{
    enum socks_reply reply = socks_parse_request(exchange->client.held.bytes, length, target);
    buffer_consume(&exchange->client.held, length);
    struct route_fault fault;
    if (reply != SOCKS_GRANTED ||
        (route_admits(exchange->routes, target, &fault) &&
         route_open(exchange->routes, target, true, &exchange->server, &fault)))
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
        exchange_join(exchange, &target);
}

static bool read_request(const struct proxy *proxy, struct connection *client, struct arena *arena,
                         struct http_request *request, struct route_fault *fault)
{
    if (!isalpha((unsigned char)client->held.bytes[0]))
        return route_fail(fault, 400, "this proxy speaks plain HTTP and SOCKS5");
    size_t length;
    switch (connection_await(client, http_head_length, proxy->head_timeout_ms, &length)) {
    case CONNECTION_TIMED_OUT:
        return route_fail(fault, 408, "the request has stalled");
    case CONNECTION_TOO_LONG:
        return route_fail(fault, 431, "the request's head is over %d KiB", HTTP_HEAD_MAX / 1024);
    case CONNECTION_ENDED:
        return route_fail(fault, 400, "the request is cut short");
    case CONNECTION_OK:
        break;
    }
    const char *wrong = http_parse_request(arena, client->held.bytes, length, request);
    buffer_consume(&client->held, length);
    return !wrong || route_fail(fault, 400, "bad request: %s", wrong);
}

static enum exchange_end serve_tunnel(struct exchange *exchange, const struct domain *target,
                                      struct route_fault *fault)
{
    connection_close(&exchange->server);
    if (!route_open(exchange->routes, target, true, &exchange->server, fault))
        return EXCHANGE_FAILED;
    AUTO_BUFFER struct buffer answer = {0};
    buffer_add_text(&answer, "HTTP/1.1 200 Connection established\r\n\r\n");
    if (connection_send(&exchange->client, &answer))
        exchange_join(exchange, target);
    return EXCHANGE_IS_LAST;
}

static enum exchange_end serve_request(const struct proxy *proxy, struct exchange *exchange,
                                       struct route_fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct http_request request;
    if (!read_request(proxy, &exchange->client, &arena, &request, fault) ||
        !route_admits(exchange->routes, &request.target, fault))
        return EXCHANGE_FAILED;
    return request.is_tunnel ? serve_tunnel(exchange, &request.target, fault)
                             : exchange_run(exchange, &request, fault);
}

/* Some clients send an empty line after a body. */
static size_t measure_first_byte(const char *bytes, size_t length)
{
    size_t blank = length ? strspn(bytes, "\r\n") : 0;
    return blank < length ? blank + 1 : 0;
}

static bool await_first_byte(struct connection *client, int timeout_ms)
{
    size_t length;
    if (connection_await(client, measure_first_byte, timeout_ms, &length) != CONNECTION_OK)
        return false;
    buffer_consume(&client->held, length - 1);
    return true;
}

static void serve_http(const struct proxy *proxy, struct exchange *exchange)
{
    struct route_fault fault;
    enum exchange_end end;
    do
        end = serve_request(proxy, exchange, &fault);
    while (end == EXCHANGE_GOES_ON && await_first_byte(&exchange->client, exchange->stall_ms));
    if (end != EXCHANGE_FAILED)
        return;
    report(proxy, exchange, &fault);
    AUTO_BUFFER struct buffer answer = {0};
    http_write_error(&answer, fault.status, fault.trouble.line.text);
    connection_send(&exchange->client, &answer);
}

void proxy_serve(struct worker_task *task)
{
    struct proxy *proxy = task->context;
    struct exchange exchange = {.routes = &proxy->routes,
                                .client.fd = fd_take(&task->inside),
                                .client_port = task->port,
                                .server.fd = -1,
                                .stall_ms = proxy->head_timeout_ms * PAUSE_FACTOR};
    if (await_first_byte(&exchange.client, proxy->head_timeout_ms))
        (exchange.client.held.bytes[0] == SOCKS_VERSION ? serve_socks : serve_http)(proxy,
                                                                                    &exchange);
    connection_close(&exchange.server);
    connection_linger(&exchange.client);
    connection_close(&exchange.client);
}

#include "network/exchange.h"

#include "formats/screen.h"

#include <string.h>

enum { SERVER_IDLE_MS = 30 * 60 * 1000 }; /* a model may think for long before it answers */

static bool is_connected(const struct exchange *exchange, const struct domain *target)
{
    return exchange->reached.port == target->port &&
           text_equal(exchange->reached.name, target->name) &&
           connection_is_quiet(&exchange->server);
}

static bool is_passable(const struct http_request *request, const char *proxy_fields,
                        struct route_fault *fault)
{
    /* Its answer repeats the request, with the password that we add. */
    if (proxy_fields && *proxy_fields &&
        (!strcasecmp(request->method, "TRACE") || !strcasecmp(request->method, "TRACK")))
        return route_fail(fault, 400, "TRACE is not passed on to the host's proxy");
    return true;
}

/* The request's body goes on meanwhile, since a server may answer before it, or ask for it. */
static bool read_response(struct exchange *exchange, struct arena *arena, const char *method,
                          struct transfer *upload, struct http_response *response,
                          struct route_fault *fault)
{
    struct buffer *held = &exchange->server.held;
    const char *host = exchange->reached.name;
    size_t length;
    while (!(length = http_head_length(held->bytes, held->length))) {
        if (held->length >= HTTP_HEAD_MAX)
            return route_fail(fault, 502, "%s sent a response whose head is too long", host);
        bool awaits_client = upload->state == TRANSFER_READING;
        enum connection_result result = connection_fill(
            &exchange->server, upload, awaits_client ? exchange->stall_ms : SERVER_IDLE_MS);
        if (upload->state == TRANSFER_SOURCE_FAILED)
            return route_fail(fault, 400, "the request's body is malformed or cut short");
        if (result == CONNECTION_TIMED_OUT && awaits_client)
            return route_fail(fault, 408, "the request's body has stalled");
        if (result != CONNECTION_OK)
            return route_fail(fault, result == CONNECTION_ENDED ? 502 : 504, "%s gave no answer",
                              host);
    }
    if (exchange->server.screen)
        screen_cover(exchange->server.screen, held->bytes, length);
    const char *wrong = http_parse_response(arena, held->bytes, length, method, response);
    buffer_consume(held, length);
    return !wrong || route_fail(fault, 502, "%s sent a bad response: %s", host, wrong);
}

static bool send_head(struct exchange *exchange, const struct http_response *response)
{
    AUTO_BUFFER struct buffer head = {0};
    http_write_response(&head, response);
    return connection_send(&exchange->client, &head);
}

static bool read_final_response(struct exchange *exchange, const struct http_request *request,
                                struct arena *arena, struct transfer *upload,
                                struct http_response *response, struct route_fault *fault)
{
    while (read_response(exchange, arena, request->method, upload, response, fault)) {
        if (response->status == 101)
            return (request->head.upgrade && upload->state == TRANSFER_DONE) ||
                   route_fail(fault, 502, "%s switched protocols unasked", request->target.name);
        if (response->status >= 200)
            return true;
        if (!send_head(exchange, response))
            return route_fail(fault, 408, "the client has stopped reading");
        arena_free(arena); /* there is no end to interim responses */
    }
    return false;
}

static enum exchange_end pass_response(struct exchange *exchange, struct transfer *upload,
                                       struct http_response *response, bool client_stays)
{
    if (response->status == 101) {
        if (send_head(exchange, response))
            connection_join(&exchange->client, &exchange->server);
        return EXCHANGE_IS_LAST;
    }
    bool server_stays = response->head.keeps_alive;
    client_stays &= server_stays || exchange->routes;
    client_stays &=
        response->head.body.state != HTTP_BODY_ENDLESS && upload->state == TRANSFER_DONE;
    response->head.keeps_alive = client_stays;
    AUTO_TRANSFER struct transfer download = {
        .from = &exchange->server,
        .to = &exchange->client,
        .body = response->head.body,
        .is_chunked = response->head.is_chunked && response->head.body.state != HTTP_BODY_DONE};
    http_write_response(&download.head, response);
    client_stays &= transfer_finish(&download, upload, SERVER_IDLE_MS);
    /* A body without a length would look whole if it simply ended. */
    if (download.state != TRANSFER_DONE &&
        (exchange->server.was_reset || !transfer_is_over(&download)))
        connection_reset(&exchange->client);
    if (download.state == TRANSFER_SINK_FAILED || exchange->client.was_reset)
        connection_reset(&exchange->server);
    if (!server_stays)
        connection_close(&exchange->server);
    return client_stays ? EXCHANGE_GOES_ON : EXCHANGE_IS_LAST;
}

static bool can_be_screened(const struct exchange *exchange, const struct http_response *response,
                            struct route_fault *fault)
{
    EACH (field, &response->head.fields) {
        if (!exchange->has_sent_key || response->head.body.state == HTTP_BODY_DONE ||
            strcasecmp(field->name, "Content-Encoding") != 0 ||
            !strcasecmp(field->value, "identity"))
            continue;
        route_fail(fault, 502,
                   "%s sent a compressed reply unasked, which could hold the key; -e passes a key "
                   "as it is",
                   exchange->reached.name);
        return route_report(fault, TROUBLE_FAILED, &exchange->reached, "");
    }
    return true;
}

enum exchange_end exchange_pass(struct exchange *exchange, struct http_request *request,
                                const char *proxy_fields, struct route_fault *fault)
{
    if (!is_passable(request, proxy_fields, fault))
        return EXCHANGE_FAILED;
    bool client_stays = request->head.keeps_alive;
    /* A next proxy gets one request on each connection, so that none can hide in another. */
    if (proxy_fields) {
        request->head.keeps_alive = false;
        request->head.upgrade = NULL;
        client_stays &= exchange->routes != NULL;
    }
    AUTO_TRANSFER struct transfer upload = {
        .from = &exchange->client, .to = &exchange->server, .body = request->head.body};
    http_write_request(&upload.head, request, proxy_fields);
    transfer_advance(&upload);

    AUTO_ARENA struct arena arena = {0};
    struct http_response response;
    if (!read_final_response(exchange, request, &arena, &upload, &response, fault)) {
        if (exchange->client.was_reset)
            connection_reset(&exchange->server);
        /* The server closed an idle connection just now. A client that sees the same retries. */
        return exchange->is_reused && fault->status == 502 ? EXCHANGE_IS_LAST : EXCHANGE_FAILED;
    }
    if (proxy_fields && response.status == 407) {
        route_fail_upstream(exchange->routes, &request->target, false, response.status, fault);
        return EXCHANGE_FAILED;
    }
    return can_be_screened(exchange, &response, fault)
               ? pass_response(exchange, &upload, &response, client_stays)
               : EXCHANGE_FAILED;
}

enum exchange_end exchange_run(struct exchange *exchange, struct http_request *request,
                               struct route_fault *fault)
{
    const struct domain *target = &request->target;
    if (request->wants_tls) {
        route_fail(fault, 400, "an https:// URL must go through CONNECT");
        return EXCHANGE_FAILED;
    }
    /* Towards the key process, requests are written as for the server itself. */
    const char *proxy_fields = key_process_inspects(exchange->routes->keys, target)
                                   ? NULL
                                   : route_proxy_fields(exchange->routes, target, false);
    exchange->is_reused = !proxy_fields && is_connected(exchange, target);
    if (!exchange->is_reused) {
        connection_close(&exchange->server);
        if (!route_open(exchange->routes, target, false, exchange->source, &exchange->server,
                        fault))
            return EXCHANGE_FAILED;
        exchange->reached = *target;
    }
    return exchange_pass(exchange, request, proxy_fields, fault);
}

/* Some clients send an empty line after a body. */
static size_t measure_first_byte(const char *bytes, size_t length)
{
    size_t blank = length ? strspn(bytes, "\r\n") : 0;
    return blank < length ? blank + 1 : 0;
}

bool exchange_await_client(struct exchange *exchange, int timeout_ms)
{
    size_t length;
    if (connection_await(&exchange->client, measure_first_byte, timeout_ms, &length) !=
        CONNECTION_OK)
        return false;
    buffer_consume(&exchange->client.held, length - 1);
    return true;
}

bool exchange_await_head(struct exchange *exchange, int timeout_ms, size_t *length,
                         struct route_fault *fault)
{
    switch (connection_await(&exchange->client, http_head_length, timeout_ms, length)) {
    case CONNECTION_TIMED_OUT:
        return route_fail(fault, 408, "the request has stalled");
    case CONNECTION_TOO_LONG:
        return route_fail(fault, 431, "the request's head is over %d KiB", HTTP_HEAD_MAX / 1024);
    case CONNECTION_ENDED:
        return route_fail(fault, 400, "the request is cut short");
    case CONNECTION_OK:
        break;
    }
    return true;
}

void exchange_send_fault(struct exchange *exchange, const struct route_fault *fault)
{
    AUTO_BUFFER struct buffer answer = {0};
    http_write_error(&answer, fault->status, fault->trouble.line.text);
    connection_send(&exchange->client, &answer);
}

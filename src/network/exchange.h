/* One plain HTTP request and its response, between a client and the server that it may reach. */
#pragma once

#include "formats/http.h"
#include "network/route.h"

enum {
    EXCHANGE_HEAD_MS = 10 * 1000,
    EXCHANGE_PAUSE_FACTOR = 12, /* between requests, and within a body, a client may take longer */
};

struct exchange {
    struct routes *routes; /* NULL in the key process, where `server` is the only one */
    struct connection client;
    struct trouble_source source;
    bool has_sent_key;        /* in this request */
    struct connection server; /* kept for the next request, where both sides allow */
    struct domain reached;    /* what `server` leads to */
    bool is_reused;           /* it has served an earlier request */
    int stall_ms;             /* how long the client may pause within a request's body */
};

enum exchange_end {
    EXCHANGE_GOES_ON, /* the client may send another request */
    EXCHANGE_IS_LAST,
    EXCHANGE_FAILED, /* the client is to be told the fault */
};

/* The request was admitted, and its head is no longer among the client's held bytes. */
enum exchange_end exchange_run(struct exchange *exchange, struct http_request *request,
                               struct route_fault *fault);
/* The same, with `server` open. `proxy_fields` is not NULL where that is a next proxy. */
enum exchange_end exchange_pass(struct exchange *exchange, struct http_request *request,
                                const char *proxy_fields, struct route_fault *fault);
/* Waits for the first byte of the client's next message. */
bool exchange_await_client(struct exchange *exchange, int timeout_ms);
/* Waits for the whole head of a request. */
bool exchange_await_head(struct exchange *exchange, int timeout_ms, size_t *length,
                         struct route_fault *fault);
/* Answers the client with the fault. */
void exchange_send_fault(struct exchange *exchange, const struct route_fault *fault);

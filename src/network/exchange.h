/* One plain HTTP request and its response, between a client and the server that it may reach. */
#pragma once

#include "formats/http.h"
#include "network/route.h"

struct exchange {
    struct routes *routes;
    struct connection client;
    uint16_t client_port;
    struct connection server; /* kept for the next request, where both sides allow */
    struct domain reached;    /* what `server` leads to */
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
/* Serves a tunnel to the end, once both connections are open. Every tunnel goes through here. */
void exchange_join(struct exchange *exchange, const struct domain *target);

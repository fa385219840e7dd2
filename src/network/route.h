/* The way out to one destination: the rules, then the name, then the connection, which is direct or
 * leads through the host's own proxy or the proxy command. */
#pragma once

#include "network/connection.h"
#include "network/domain_rules.h"
#include "network/keys/key_process.h"
#include "network/live_connections.h"
#include "network/trouble.h"
#include "network/upstream.h"

struct routes {
    struct domain_rules rules;
    struct live_connections live;
    const struct key_process *keys; /* or NULL */
    struct upstream upstream;
    trouble_sink *report; /* or NULL */
    void *report_context;
    /* With a proxy command: returns a new connection to it, or -1. */
    int (*reach_command)(void *context);
    void *context;
};

struct route_fault {
    unsigned status;        /* of HTTP */
    struct trouble trouble; /* its line is for the client, and with a kind for the user too */
};

#define route_fail(fault, code, ...)                    \
    (*(fault) = (struct route_fault){.status = (code)}, \
     error_set(&(fault)->trouble.line, __VA_ARGS__))

/* After route_fail(): the user is to hear of it too. Returns false. */
bool route_report(struct route_fault *fault, enum trouble_kind kind, const struct domain *target,
                  const char *remedy);

/* Whether the rules allow the name, before it is resolved. */
bool route_admits(struct routes *routes, const struct domain *target, struct route_fault *fault);
/* The header lines for the proxy that comes next; NULL if the connection is direct. */
const char *route_proxy_fields(const struct routes *routes, const struct domain *target,
                               bool is_tunnel);
/* Connects to a target that was admitted, or to the next proxy. A tunnel is opened through that.
 * For plain requests that the key process inspects, `server` leads through it. */
bool route_open(struct routes *routes, const struct domain *target, bool is_tunnel,
                struct trouble_source source, struct connection *server, struct route_fault *fault);
/* The next proxy gave this status in place of the target's answer. `routes` may be NULL. Returns
 * false. */
bool route_fail_upstream(struct routes *routes, const struct domain *target, bool is_tunnel,
                         unsigned status, struct route_fault *fault);

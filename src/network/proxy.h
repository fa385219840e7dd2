/* The proxy on the host's side: HTTP, CONNECT and SOCKS5 on one port. */
#pragma once

#include "network/route.h"
#include "network/worker.h"
#include "policy/settings/settings.h"

struct proxy_options {
    const struct network_settings *network;
    const struct strings *environment; /* the host's, which may name a proxy of its own */
    /* With a proxy command: returns a new connection to it, or -1. Called by workers. */
    int (*reach_command)(void *context);
    void *context;
    trouble_sink *report; /* called by workers; may be NULL */
    void *report_context;
    const struct key_process *keys; /* or NULL */
    int ask_timeout_ms;  /* how long a connection to an unlisted host waits for `allow` */
    int head_timeout_ms; /* for a request's head; 0 is the default */
};

/* Keeps copies of what it needs. NULL on an error. */
struct proxy *proxy_new(const struct proxy_options *options, struct error *error);
/* A worker's task: serves the client on `inside`. The context is the proxy. */
void proxy_serve(struct worker_task *task);
/* The same for a client that knows of no proxy, and has connected to the task's target. */
void proxy_serve_directly(struct worker_task *task);
struct routes *proxy_routes(struct proxy *proxy);
/* Once no worker uses it. */
void proxy_free(struct proxy *proxy);

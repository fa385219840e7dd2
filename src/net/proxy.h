/* The proxy on the host's side: HTTP, CONNECT and SOCKS5 on one port. */
#pragma once

#include "net/worker.h"
#include "settings/settings.h"

struct proxy_options {
    const char *workspace; /* for the audit log */
    const struct network_settings *network;
    const struct strings *environment; /* the host's, which may name a proxy of its own */
    /* With a proxy command: returns a new connection to it, or -1. Called by workers. */
    int (*reach_command)(void *context);
    void *context;
    int patience_ms; /* for a request's head; 0 is the default */
};

/* Keeps copies of what it needs. NULL on an error. */
struct proxy *proxy_new(const struct proxy_options *options, struct error *error);
/* A worker's job: serves the client on `inside`. The context is the proxy. */
void proxy_serve(struct job *job);
/* Hosts that were named on standard error are named again. */
void proxy_forget_reports(struct proxy *proxy);
/* Once no worker uses it. */
void proxy_free(struct proxy *proxy);

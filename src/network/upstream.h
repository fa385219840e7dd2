/* The proxy through which the host itself goes out. */
#pragma once

#include "base/text.h"
#include "formats/domain.h"

struct upstream_proxy {
    const char *variable; /* that named it; NULL if there is none */
    struct domain where;
    const char *fields; /* header lines with its credentials, or "" */
};

struct upstream {
    struct upstream_proxy tunnels; /* HTTPS_PROXY */
    struct upstream_proxy plain;   /* HTTP_PROXY, else the same */
    VECTOR(struct domain_pattern) bypassed;
};

/* From a list of NAME=VALUE. No error holds the password. */
bool upstream_read(struct arena *arena, const struct strings *environment,
                   struct upstream *upstream, struct error *error);
/* NULL where the connection is to be direct. */
const struct upstream_proxy *upstream_choose(const struct upstream *upstream,
                                             const struct domain *target, bool is_tunnel);

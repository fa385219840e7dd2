/* The proxy through which the host itself goes out. */
#pragma once

#include "net/domain.h"
#include "util/text.h"

struct company_proxy {
    const char *variable; /* that named it; NULL if there is none */
    struct domain where;
    const char *fields; /* header lines with its credentials, or "" */
};

struct company {
    struct company_proxy tunnels; /* HTTPS_PROXY */
    struct company_proxy plain;   /* HTTP_PROXY, else the same */
    VECTOR(struct domain_pattern) bypassed;
};

/* From a list of NAME=VALUE. No error holds the password. */
bool company_read(struct arena *arena, const struct strings *environment, struct company *company,
                  struct error *error);
/* NULL where the connection is to be direct. */
const struct company_proxy *company_choose(const struct company *company,
                                           const struct domain *target, bool is_tunnel);

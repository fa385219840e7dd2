/* Destinations, and the patterns of --allow-domain and --deny-domain. All pure functions. */
#pragma once

#include "base/address.h"
#include "base/error.h"

enum { DOMAIN_NAME_MAX = 253 };

/* A host and a port. */
struct domain {
    /* In lower case, with no trailing dot; an address in its usual spelling, without brackets. */
    char name[DOMAIN_NAME_MAX + 1];
    bool is_address;
    struct address address;
    uint16_t port;
};

struct domain_text {
    char text[DOMAIN_NAME_MAX + sizeof("[]:65535")];
};

/* Reads HOST, HOST:PORT or [IPV6]:PORT. Refuses numbers that a resolver would take for an address
 * in another spelling, such as 0x7f.1. */
bool domain_parse(const char *text, size_t length, uint16_t default_port, struct domain *domain);
/* The same for what a person types, which may be a URL. The port is the scheme's, else 443. */
bool domain_parse_loosely(const char *text, struct domain *domain);
struct domain domain_from_address(const struct address *address, uint16_t port);
bool domain_is_localhost(const struct domain *domain);
/* Whatever their ports. localhost, 127.0.0.1 and ::1 are one host. */
bool domain_is_same_host(const struct domain *one, const struct domain *other);
/* As in a URL. The port is left out if it is `default_port`. */
struct domain_text domain_format(const struct domain *domain, uint16_t default_port);

enum domain_kind {
    DOMAIN_NAME,       /* example.org */
    DOMAIN_SUBDOMAINS, /* *.example.org: at any depth, but not example.org itself */
    DOMAIN_ADDRESSES,  /* 192.0.2.7, 10.0.0.0/8 */
    DOMAIN_ANY,        /* * */
};

struct domain_pattern {
    enum domain_kind kind;
    struct domain base; /* port 0 is every port */
    unsigned bits;      /* of a network */
};

/* The error quotes the pattern, and gives the right spelling where there is one. */
bool domain_parse_pattern(const char *text, struct domain_pattern *pattern, struct error *error);
bool domain_matches(const struct domain_pattern *pattern, const struct domain *domain);
/* The same, where any name of localhost fits a pattern for another. */
bool domain_matches_host(const struct domain_pattern *pattern, const struct domain *domain);

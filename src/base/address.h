/* IP addresses, and which of them lead to the public internet. All pure functions. */
#pragma once

#include "base/base.h"

#include <netinet/in.h>
#include <sys/un.h>

/* IPv4 is held in its mapped form, so that the two spellings of one address are equal. */
struct address {
    uint8_t bytes[16];
};

enum { ADDRESS_BITS = 128, ADDRESS_IPV4_AT = 96 };

struct address_text {
    char text[INET6_ADDRSTRLEN];
};

union address_socket {
    struct sockaddr any;
    struct sockaddr_in ipv4;
    struct sockaddr_in6 ipv6;
};

/* Takes only the plain spellings: four decimal numbers, or IPv6 without brackets or a zone. */
bool address_parse(const char *text, struct address *address);
struct address address_from_ipv4(const void *bytes);
/* False for a family that is not IP. */
bool address_from_socket(const struct sockaddr *socket_address, struct address *address);
socklen_t address_to_socket(const struct address *address, uint16_t port,
                            union address_socket *socket_address);
/* A path, or "@" and an abstract name. Returns the size for bind() or connect(); 0 if too long. */
socklen_t address_to_unix(const char *name, struct sockaddr_un *address);
struct address_text address_format(const struct address *address);

bool address_is_ipv4(const struct address *address);
bool address_is_within(const struct address *address, const struct address *network, unsigned bits);
/* The IPv4 address that a NAT64 or 6to4 gateway would deliver to; else the address itself. */
struct address address_unwrap(const struct address *address);
/* NULL for a public address; else "loopback", "private", "link-local" or "reserved". */
const char *address_local_kind(const struct address *address);

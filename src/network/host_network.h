/* What the kernel knows of this machine's network. */
#pragma once

#include "base/address.h"

/* A set of TCP ports. */
struct ports {
    uint64_t words[(UINT16_MAX + 1) / 64];
};

static inline bool ports_have(const struct ports *ports, uint16_t port)
{
    return ports->words[port / 64] >> port % 64 & 1;
}

static inline void ports_put(struct ports *ports, uint16_t port, bool present)
{
    ports->words[port / 64] &= ~(1ULL << port % 64);
    ports->words[port / 64] |= (uint64_t)present << port % 64;
}

/* Whether a connection to the address would stay on this machine; true if that cannot be told. */
bool host_network_owns_address(const struct address *address);
/* Adds the ports on which 127.0.0.1 or ::1 takes connections. The cause is left in errno. */
bool host_network_list_listeners(struct ports *ports);
/* Programs look up their own machine's name in passing. */
bool host_network_is_own_name(const char *name);

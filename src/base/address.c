#include "base/address.h"

#include <arpa/inet.h>
#include <string.h>

enum { IPV4_SIZE = 4, IPV4_OFFSET = ADDRESS_IPV4_AT / 8 };

/* clang-format off */
#define IPV4(a, b, c, bits) {{[10] = 0xff, 0xff, a, b, c}}, ADDRESS_IPV4_AT + (bits)
/* clang-format on */

/* The first that matches decides. */
static const struct range {
    struct address network;
    unsigned bits;
    const char *kind;
} ranges[] = {
    {IPV4(0, 0, 0, 8), "loopback"}, /* a connection to 0.0.0.0 reaches this machine */
    {IPV4(127, 0, 0, 8), "loopback"},
    {IPV4(10, 0, 0, 8), "private"},
    {IPV4(100, 64, 0, 10), "private"}, /* carrier-grade NAT, and overlay networks */
    {IPV4(172, 16, 0, 12), "private"},
    {IPV4(192, 168, 0, 16), "private"},
    {IPV4(169, 254, 0, 16), "link-local"},
    {IPV4(192, 0, 0, 24), "reserved"},
    {IPV4(198, 18, 0, 15), "reserved"},
    {IPV4(224, 0, 0, 3), "reserved"}, /* multicast, and all above it */
    /* Azure's host agent. */
    {{{[10] = 0xff, 0xff, 168, 63, 129, 16}}, ADDRESS_BITS, "link-local"},
    {IPV4(0, 0, 0, 0), NULL},
    {{{0}}, 127, "loopback"},
    {{{0xfc}}, 7, "private"},
    {{{0xfe, 0xc0}}, 10, "private"},
    {{{0xfe, 0x80}}, 10, "link-local"},
    {{{0x20, 0x01}}, 32, "reserved"}, /* Teredo */
    {{{0x20}}, 3, NULL},
};

static const struct wrapper {
    struct address network;
    unsigned bits; /* the IPv4 address follows them */
} wrappers[] = {
    {{{0x00, 0x64, 0xff, 0x9b}}, 96}, /* NAT64 */
    {{{0x20, 0x02}}, 16},             /* 6to4 */
};

struct address address_from_ipv4(const void *bytes)
{
    struct address address = {{[10] = 0xff, 0xff}};
    memcpy(address.bytes + IPV4_OFFSET, bytes, IPV4_SIZE);
    return address;
}

bool address_parse(const char *text, struct address *address)
{
    struct in_addr ipv4;
    if (inet_pton(AF_INET, text, &ipv4) != 1)
        return inet_pton(AF_INET6, text, address->bytes) == 1;
    *address = address_from_ipv4(&ipv4);
    return true;
}

bool address_from_socket(const struct sockaddr *socket_address, struct address *address)
{
    const union address_socket *known = (const void *)socket_address;
    if (socket_address->sa_family == AF_INET)
        *address = address_from_ipv4(&known->ipv4.sin_addr);
    else if (socket_address->sa_family == AF_INET6)
        memcpy(address->bytes, &known->ipv6.sin6_addr, sizeof(address->bytes));
    else
        return false;
    return true;
}

socklen_t address_to_socket(const struct address *address, uint16_t port,
                            union address_socket *socket_address)
{
    if (address_is_ipv4(address)) {
        socket_address->ipv4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
        memcpy(&socket_address->ipv4.sin_addr, address->bytes + IPV4_OFFSET, IPV4_SIZE);
        return sizeof(socket_address->ipv4);
    }
    socket_address->ipv6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    memcpy(&socket_address->ipv6.sin6_addr, address->bytes, sizeof(address->bytes));
    return sizeof(socket_address->ipv6);
}

socklen_t address_to_unix(const char *name, struct sockaddr_un *address)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = strlen(name);
    if (length >= sizeof address->sun_path)
        return 0;
    memcpy(address->sun_path, name, length);
    if (*name == '@')
        *address->sun_path = '\0';
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
}

struct address_text address_format(const struct address *address)
{
    struct address_text out;
    if (address_is_ipv4(address))
        inet_ntop(AF_INET, address->bytes + IPV4_OFFSET, out.text, sizeof(out.text));
    else
        inet_ntop(AF_INET6, address->bytes, out.text, sizeof(out.text));
    return out;
}

bool address_is_ipv4(const struct address *address)
{
    static const struct address mapped = {{[10] = 0xff, 0xff}};
    return address_is_within(address, &mapped, ADDRESS_IPV4_AT);
}

bool address_is_within(const struct address *address, const struct address *network, unsigned bits)
{
    size_t whole = bits / 8;
    if (memcmp(address->bytes, network->bytes, whole) != 0)
        return false;
    return bits % 8 == 0 || (address->bytes[whole] ^ network->bytes[whole]) >> (8 - bits % 8) == 0;
}

struct address address_unwrap(const struct address *address)
{
    for (size_t i = 0; i < COUNT_OF(wrappers); i++)
        if (address_is_within(address, &wrappers[i].network, wrappers[i].bits))
            return address_from_ipv4(address->bytes + wrappers[i].bits / 8);
    return *address;
}

const char *address_local_kind(const struct address *address)
{
    struct address inner = address_unwrap(address);
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (address_is_within(&inner, &ranges[i].network, ranges[i].bits))
            return ranges[i].kind;
    return "reserved";
}

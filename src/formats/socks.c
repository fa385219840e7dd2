#include "formats/socks.h"

#include <string.h>

enum { METHOD_NONE = 0, METHOD_REFUSED = 0xff, COMMAND_CONNECT = 1 };
enum { TYPE_IPV4 = 1, TYPE_NAME = 3, TYPE_IPV6 = 4 };
/* A request is: version, command, 0, type, address, port. */
enum { COMMAND_AT = 1, TYPE_AT = 3, ADDRESS_AT = 4, PORT_SIZE = 2 };

size_t socks_greeting_length(const char *bytes, size_t length)
{
    size_t whole = length < 2 ? 0 : 2U + (uint8_t)bytes[1];
    return whole <= length ? whole : 0;
}

size_t socks_request_length(const char *bytes, size_t length)
{
    if (length <= ADDRESS_AT)
        return 0;
    size_t whole = ADDRESS_AT;
    if (bytes[TYPE_AT] == TYPE_IPV4)
        whole += sizeof(struct in_addr) + PORT_SIZE;
    else if (bytes[TYPE_AT] == TYPE_IPV6)
        whole += sizeof(struct in6_addr) + PORT_SIZE;
    else if (bytes[TYPE_AT] == TYPE_NAME)
        whole += 1U + (uint8_t)bytes[ADDRESS_AT] + PORT_SIZE;
    return whole <= length ? whole : 0;
}

bool socks_answer_greeting(const char *bytes, size_t length, struct buffer *answer)
{
    bool accepted = memchr(bytes + 2, METHOD_NONE, length - 2);
    const uint8_t choice[] = {SOCKS_VERSION, accepted ? METHOD_NONE : METHOD_REFUSED};
    buffer_add(answer, choice, sizeof(choice));
    return accepted;
}

enum socks_reply socks_parse_request(const char *bytes, size_t length, struct domain *target)
{
    if (bytes[0] != SOCKS_VERSION)
        return SOCKS_FAILED;
    if (bytes[COMMAND_AT] != COMMAND_CONNECT)
        return SOCKS_BAD_COMMAND;
    uint16_t port = (uint16_t)((uint8_t)bytes[length - 2] << 8 | (uint8_t)bytes[length - 1]);
    const char *where = bytes + ADDRESS_AT;
    struct address address;
    switch (bytes[TYPE_AT]) {
    case TYPE_IPV4:
        address = address_from_ipv4(where);
        *target = domain_from_address(&address, port);
        break;
    case TYPE_IPV6:
        memcpy(address.bytes, where, sizeof(address.bytes));
        *target = domain_from_address(&address, port);
        break;
    case TYPE_NAME:
        if (!domain_parse(where + 1, (uint8_t)where[0], port, target))
            return SOCKS_BAD_ADDRESS;
        break;
    default:
        return SOCKS_BAD_ADDRESS;
    }
    return port && target->port == port ? SOCKS_GRANTED : SOCKS_BAD_ADDRESS;
}

void socks_write_reply(struct buffer *out, enum socks_reply reply)
{
    const uint8_t bytes[ADDRESS_AT + sizeof(struct in_addr) + PORT_SIZE] = {
        SOCKS_VERSION, (uint8_t)reply, 0, TYPE_IPV4};
    buffer_add(out, bytes, sizeof(bytes));
}

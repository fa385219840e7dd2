/* As much of DNS as it takes to give a name one IPv4 address, or none. All pure functions. */
#pragma once

#include "base/buffer.h"
#include "formats/domain.h"

enum dns_type { DNS_IPV4 = 1, DNS_IPV6 = 28 };

struct dns_query {
    const uint8_t *packet;
    size_t length; /* up to the end of its question */
    uint16_t type;
    struct domain host; /* with no port; the name is empty unless a host could have it */
};

/* False unless the packet is a query with one question. */
bool dns_read_query(const uint8_t *packet, size_t length, struct dns_query *query);
/* With NULL, the name does not exist. Otherwise it has this IPv4 address, and no other record. */
void dns_write_answer(const struct dns_query *query, const struct address *address,
                      struct buffer *answer);

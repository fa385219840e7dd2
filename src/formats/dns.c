#include "formats/dns.h"

#include <string.h>

enum { HEADER_SIZE = 12, LABEL_MAX = 63, TYPE_AND_CLASS_SIZE = 4, CLASS_INTERNET = 1 };
enum { IS_ANSWER = 0x80, OPERATION = 0x78, WANTS_RECURSION = 0x01 };
enum { HAS_RECURSION = 0x80, NO_SUCH_NAME = 3, POINTER = 0xc0, LIFE_SECONDS = 1 };

static uint16_t number_at(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

bool dns_read_query(const uint8_t *packet, size_t length, struct dns_query *query)
{
    char name[DOMAIN_NAME_MAX + 1];
    size_t at = HEADER_SIZE;
    size_t used = 0;
    bool is_host = true;
    if (length <= HEADER_SIZE || packet[2] & (IS_ANSWER | OPERATION) || number_at(packet + 4) != 1)
        return false;
    for (size_t label; (label = packet[at++]); at += label) {
        if (label > LABEL_MAX || at + label >= length || used + label >= sizeof name)
            return false;
        /* Either would make it read as another name. */
        is_host &= !memchr(packet + at, '.', label) && !memchr(packet + at, ':', label);
        memcpy(name + used, packet + at, label);
        used += label;
        name[used++] = '.';
    }
    if (at + TYPE_AND_CLASS_SIZE > length)
        return false;
    *query = (struct dns_query){
        .packet = packet, .length = at + TYPE_AND_CLASS_SIZE, .type = number_at(packet + at)};
    if (!is_host || number_at(packet + at + 2) != CLASS_INTERNET ||
        !domain_parse(name, used, 0, &query->host) || query->host.is_address)
        query->host = (struct domain){0};
    return true;
}

void dns_write_answer(const struct dns_query *query, const struct address *address,
                      struct buffer *answer)
{
    const uint8_t *asked = query->packet;
    bool has_record = address && query->type == DNS_IPV4;
    const uint8_t header[HEADER_SIZE] = {asked[0],
                                         asked[1],
                                         IS_ANSWER | (asked[2] & WANTS_RECURSION),
                                         HAS_RECURSION | (address ? 0 : NO_SUCH_NAME),
                                         [5] = 1,
                                         [7] = has_record};
    buffer_add(answer, header, sizeof header);
    buffer_add(answer, asked + HEADER_SIZE, query->length - HEADER_SIZE);
    if (!has_record)
        return;
    static const uint8_t record[] = {POINTER, HEADER_SIZE,    0, DNS_IPV4,
                                     0,       CLASS_INTERNET, 0, 0,
                                     0,       LIFE_SECONDS,   0, sizeof(struct in_addr)};
    buffer_add(answer, record, sizeof record);
    buffer_add(answer, address->bytes + ADDRESS_IPV4_AT / 8, sizeof(struct in_addr));
}

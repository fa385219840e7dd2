#include "protocol/dns.h"

#include <string.h>

enum { HEADER_SIZE = 12, LABEL_MAX = 63, TYPE_A = 1, TYPE_AAAA = 28 };
enum { IS_ANSWER = 0x80, WANTS_RECURSION = 0x01, HAS_RECURSION = 0x80, NO_SUCH_NAME = 3 };

size_t dns_refuse(uint8_t *packet, size_t length, char name[DNS_NAME_SIZE])
{
    size_t at = HEADER_SIZE;
    size_t used = 0;
    if (length <= HEADER_SIZE || packet[2] & IS_ANSWER || packet[4] != 0 || packet[5] != 1)
        return 0;
    for (size_t label; (label = packet[at++]); at += label) {
        if (label > LABEL_MAX || at + label >= length || used + label >= DNS_NAME_SIZE)
            return 0;
        memcpy(name + used, packet + at, label);
        used += label;
        name[used++] = '.';
    }
    /* The type and the class follow, two bytes each. */
    if (at + 4 > length)
        return 0;
    bool is_address = !packet[at] && (packet[at + 1] == TYPE_A || packet[at + 1] == TYPE_AAAA);
    name[is_address && used ? used - 1 : 0] = '\0';
    packet[2] = IS_ANSWER | (packet[2] & WANTS_RECURSION);
    packet[3] = HAS_RECURSION | NO_SUCH_NAME;
    memset(packet + 6, 0, HEADER_SIZE - 6); /* no records of any kind */
    return at + 4;
}

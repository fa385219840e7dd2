#include "base/checksum.h"

#include <endian.h>
#include <string.h>

enum { LANES = 4, STRIPE = LANES * sizeof(uint64_t) };

/* One-to-one in each argument, so damage within one word always shows. */
static uint64_t stir(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    return (state ^ state >> 32) * 0xd6e8feb86659fd93U + 1;
}

static inline void add_stripe(uint64_t lanes[LANES], const char *bytes)
{
    for (size_t i = 0; i < LANES; i++) {
        uint64_t word;
        memcpy(&word, bytes + i * sizeof word, sizeof word);
        lanes[i] = stir(lanes[i], le64toh(word));
    }
}

uint64_t checksum_add(uint64_t sum, const void *bytes, size_t length)
{
    uint64_t lanes[LANES] = {1, 2, 3, 4};
    size_t whole = length - length % STRIPE;
    for (size_t at = 0; at < whole; at += STRIPE)
        add_stripe(lanes, (const char *)bytes + at);
    char tail[STRIPE] = {0};
    memcpy(tail, (const char *)bytes + whole, length - whole);
    add_stripe(lanes, tail);
    sum = stir(sum, length);
    for (size_t i = 0; i < LANES; i++)
        sum = stir(sum ^ sum >> 29, lanes[i]);
    return sum;
}

/* Seeded mutation, the same on every machine. Usage: TARGET [ROUNDS [SEED]] */
#include "fuzz.h"

#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LENGTH = 8192 };

static uint64_t state;
static size_t seed_count;
static char input[MAX_LENGTH];
static size_t length;

static size_t below(size_t bound)
{
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return bound ? (size_t)(state >> 33) % bound : 0;
}

static void insert(size_t at, const char *bytes, size_t count)
{
    count = SMALLER(count, MAX_LENGTH - length);
    memmove(input + at + count, input + at, length - at);
    memcpy(input + at, bytes, count);
    length += count;
}

static void mutate(void)
{
    const struct fuzz_seed *other = &fuzz_seeds[below(seed_count)];
    size_t from = below(other->length);
    size_t piece = below(SMALLER(other->length - from, (size_t)24) + 1);
    size_t at = below(length + 1);
    size_t cut = below(SMALLER(length - at, (size_t)16) + 1);
    switch (below(6)) {
    case 0:
        input[below(length)] = (char)below(256);
        break;
    case 1:
        memmove(input + at, input + at + cut, length - at - cut);
        length -= cut;
        break;
    case 2:
        length = below(4) ? length : at;
        break;
    case 3:
        for (size_t times = below(8) ? 2 : below(300); times; times--)
            insert(at, other->bytes + from, piece);
        break;
    default:
        insert(at, other->bytes + from, piece);
    }
}

int main(int argc, char **argv)
{
    unsigned long rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 20000;
    state = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    while (fuzz_seeds[seed_count].bytes)
        seed_count++;
    for (unsigned long round = 0; round < rounds; round++) {
        const struct fuzz_seed *seed = &fuzz_seeds[round < seed_count ? round : below(seed_count)];
        length = 0;
        insert(0, seed->bytes, seed->length);
        for (size_t changes = round < seed_count ? 0 : 1 + below(5); changes; changes--)
            mutate();
        /* A block of the exact size lets the sanitizer see a read past the end. */
        uint8_t *exact = memcpy(memory_new(length), input, length);
        LLVMFuzzerTestOneInput(exact, length);
        free(exact);
    }
    printf("%lu inputs\n", rounds);
    return EXIT_SUCCESS;
}

#include "formats/stand_in.h"

#include "base/checksum.h"
#include "formats/secret.h"

#include <string.h>

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define PUNCTUATION "-_.:="

static const char *alphabet_of(const char *text)
{
    static const char *const narrow[] = {DIGITS, DIGITS "abcdef", DIGITS LOWER, DIGITS UPPER};
    for (size_t i = 0; i < COUNT_OF(narrow); i++) {
        const char *at = text;
        while (*at && (strchr(narrow[i], *at) || strchr(PUNCTUATION, *at)))
            at++;
        if (!*at)
            return narrow[i];
    }
    return DIGITS LOWER UPPER;
}

const char *stand_in_make(struct arena *arena, const char *name, const char *value)
{
    size_t length = strlen(value);
    size_t kept = secret_public_length(value);
    char *made = arena_alloc(arena, length + 1);
    const char *alphabet = alphabet_of(value + kept);
    uint64_t state = checksum_add(0, name, strlen(name));
    for (size_t i = 0; i < length; i++) {
        state = checksum_add(state, &i, sizeof i);
        bool stays = i < kept || strchr(PUNCTUATION, value[i]);
        made[i] = (char)(stays ? value[i] : alphabet[(state >> 24) % strlen(alphabet)]);
    }
    if (!strcmp(made, value))
        made[length - 1] = made[length - 1] == '0' ? '1' : '0';
    return made;
}

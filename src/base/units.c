#include "base/units.h"

#include "base/buffer.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

/* Results fit a signed number, which is what the kernel and the engines take. */
static const uint64_t largest = INT64_MAX;

struct decimal {
    uint64_t whole;
    double fraction;
};

static const struct {
    const char *name;
    uint64_t milliseconds;
} time_units[] = {{"y", 365 * 86400000ULL},
                  {"d", 86400000},
                  {"h", 3600000},
                  {"m", 60000},
                  {"s", 1000},
                  {"ms", 1}};

static bool take_digits(const char **text, uint64_t *number)
{
    const char *start = *text;
    for (*number = 0; isdigit((unsigned char)**text); ++*text) {
        uint64_t digit = (uint64_t)(**text - '0');
        if (*number > (largest - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return *text != start;
}

static bool take_decimal(const char **text, struct decimal *number)
{
    *number = (struct decimal){0};
    if (**text != '.' && !take_digits(text, &number->whole))
        return false;
    if (**text != '.')
        return true;
    const char *start = ++*text;
    for (double weight = 1; isdigit((unsigned char)**text); ++*text) {
        weight /= 10;
        number->fraction += weight * (**text - '0');
    }
    return *text != start;
}

static bool add_scaled(struct decimal number, uint64_t unit, uint64_t *total)
{
    if (number.whole > largest / unit)
        return false;
    uint64_t doubled_part = (uint64_t)(2 * number.fraction * (double)unit);
    uint64_t amount = number.whole * unit + (doubled_part + 1) / 2;
    if (amount > largest - *total)
        return false;
    *total += amount;
    return true;
}

bool units_read_count(const char *text, uint64_t *count)
{
    return take_digits(&text, count) && !*text;
}

bool units_read_thousandths(const char *text, uint64_t *thousandths)
{
    struct decimal number;
    *thousandths = 0;
    return take_decimal(&text, &number) && !*text && add_scaled(number, 1000, thousandths);
}

bool units_read_size(const char *text, uint64_t *bytes)
{
    static const char prefixes[] = "kmgt";
    struct decimal number;
    *bytes = 0;
    if (!take_decimal(&text, &number))
        return false;
    text += strspn(text, " ");
    const char *prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
    if (prefix)
        text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
    else if (number.fraction > 0)
        return false;
    uint64_t unit = prefix ? UINT64_C(1024) << (10 * (prefix - prefixes)) : 1;
    return (!*text || strcasecmp(text, "b") == 0) && add_scaled(number, unit, bytes);
}

static uint64_t take_time_unit(const char **text)
{
    *text += strspn(*text, " ");
    size_t length = strcspn(*text, "0123456789. ");
    for (size_t i = 0; i < COUNT_OF(time_units); i++) {
        const char *name = time_units[i].name;
        if (strlen(name) == length && strncasecmp(*text, name, length) == 0) {
            *text += length + strspn(*text + length, " ");
            return time_units[i].milliseconds;
        }
    }
    return 0;
}

bool units_read_time(const char *text, uint64_t *milliseconds)
{
    if (units_read_thousandths(text, milliseconds))
        return true;
    *milliseconds = 0;
    do {
        struct decimal number;
        if (!take_decimal(&text, &number))
            return false;
        uint64_t unit = take_time_unit(&text);
        if (!unit || !add_scaled(number, unit, milliseconds))
            return false;
    } while (*text);
    return true;
}

char *units_size(struct arena *arena, uint64_t bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double amount = (double)bytes;
    size_t unit = 0;
    for (; amount >= 1023.95 && unit + 1 < COUNT_OF(names); unit++)
        amount /= 1024;
    uint64_t tenths = (uint64_t)(amount * 20 + 1) / 2;
    if (tenths % 10 == 0)
        return arena_format(arena, "%" PRIu64 " %s", tenths / 10, names[unit]);
    return arena_format(arena, "%" PRIu64 ".%" PRIu64 " %s", tenths / 10, tenths % 10, names[unit]);
}

char *units_time(struct arena *arena, uint64_t milliseconds)
{
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < COUNT_OF(time_units); i++) {
        uint64_t count = milliseconds / time_units[i].milliseconds;
        if (count)
            buffer_format(&text, "%" PRIu64 "%s", count, time_units[i].name);
        milliseconds %= time_units[i].milliseconds;
    }
    return arena_copy(arena, text.length ? text.bytes : "0s");
}

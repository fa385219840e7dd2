#include "front/cli/moment.h"

#include "base/text.h"
#include "base/units.h"

#include <ctype.h>
#include <strings.h>

static bool read_as(const char *text, const char *format, struct tm parts, time_t *moment)
{
    const char *rest = strptime(text, format, &parts);
    bool has_zone = rest && *rest;
    if (has_zone)
        rest = strptime(rest, "%z", &parts);
    if (!rest || *rest)
        return false;
    struct tm written = parts;
    *moment = has_zone ? timegm(&parts) - written.tm_gmtoff : mktime(&parts);
    return parts.tm_mday == written.tm_mday; /* 30 February is no day */
}

bool moment_read(const char *text, time_t *moment, struct error *error)
{
    static const char *const formats[] = {
        "%Y-%m-%dT%T", "%Y-%m-%d %T", "%Y-%m-%dT%R", "%Y-%m-%d %R", "%Y-%m-%d", "%T", "%R"};
    AUTO_ARENA struct arena arena = {0};
    time_t now = time(NULL);
    struct tm day;
    localtime_r(&now, &day);
    day = (struct tm){
        .tm_year = day.tm_year, .tm_mon = day.tm_mon, .tm_mday = day.tm_mday, .tm_isdst = -1};
    text = text_trim(&arena, text);
    if (strcasecmp(text, "today") == 0 || strcasecmp(text, "yesterday") == 0) {
        day.tm_mday -= tolower(*text) == 'y';
        *moment = mktime(&day);
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (read_as(text, formats[i], day, moment))
            return true;
    uint64_t age_ms;
    if (units_read_thousandths(text, &age_ms) || !units_read_time(text, &age_ms))
        return error_set(error,
                         "'%.80s' is no moment; write 2026-01-31, 09:30, both, today, yesterday, "
                         "or an age such as 2h",
                         text);
    *moment = now - SMALLER((time_t)(age_ms / 1000), now);
    return true;
}

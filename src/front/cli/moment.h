/* A moment in the past, as people write it. */
#pragma once

#include "base/error.h"

#include <time.h>

/* A date, a time of day, both, "today", "yesterday", or an age such as "2h". It is in local time
 * unless it names its zone, and a day stands for its start. */
bool moment_read(const char *text, time_t *moment, struct error *error);

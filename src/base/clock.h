/* Time. */
#pragma once

#include "base/memory.h"

#include <time.h>

/* Milliseconds on a clock that never goes back. */
uint64_t clock_ms(void);
/* "2026-01-31T09:30:00Z" */
char *clock_rfc3339(struct arena *arena, time_t moment);
/* The other way; 0 if the text, which may be NULL, is no such time. */
time_t clock_read_rfc3339(const char *text);

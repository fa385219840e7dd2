/* Time. */
#pragma once

#include "base/memory.h"

#include <time.h>

/* Milliseconds on a clock that never goes back. */
uint64_t clock_ms(void);
/* "2026-01-31T09:30:00Z" */
char *clock_rfc3339(struct arena *arena, time_t moment);

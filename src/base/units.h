/* Numbers, sizes and times as people write them. The readers take no sign and refuse overflow. */
#pragma once

#include "base/memory.h"

bool units_read_count(const char *text, uint64_t *count);
/* "1.5" gives 1500. */
bool units_read_thousandths(const char *text, uint64_t *thousandths);
/* Bytes, or "512m", "1.5 GB", "4KiB": in any letter case, and all in powers of 1024. */
bool units_read_size(const char *text, uint64_t *bytes);
/* Seconds, or "500ms", "90s", "1.5h", "1h30m", "2d", "1y". */
bool units_read_time(const char *text, uint64_t *milliseconds);

/* "17 B", "512 MiB", "1.5 GiB"; rounded to one decimal. */
char *units_size(struct arena *arena, uint64_t bytes);
/* "250ms", "10m", "1h30m"; exact. */
char *units_time(struct arena *arena, uint64_t milliseconds);

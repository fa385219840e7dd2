/* The settings as bytes, so that later processes get exactly what an earlier one loaded. */
#pragma once

#include "base/buffer.h"
#include "policy/settings/settings.h"

void snapshot_write(const struct settings *settings, struct buffer *out);
/* False unless a build with the same fields, or the first release, wrote the bytes. */
bool snapshot_read(struct arena *arena, const char *bytes, size_t length,
                   struct settings *settings);

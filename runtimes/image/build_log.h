/* What an engine prints while it builds or pulls: shown as progress, and kept for an error. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Bounds on silence from an engine. */
enum {
    BUILD_LOG_FAST_PULL_MS = 8 * 1000,
    BUILD_LOG_PULL_MS = 120 * 1000,
    BUILD_LOG_BUILD_MS = 20 * 60 * 1000,
};

struct build_log {
    struct buffer partial; /* the line that has not ended yet */
    struct buffer tail;    /* the last lines */
    unsigned step;
    unsigned steps;
};

#define AUTO_BUILD_LOG __attribute__((cleanup(build_log_free)))

void build_log_add(struct build_log *log, const char *bytes, size_t length);
/* Appends the last lines to the error. Returns false. */
bool build_log_explain(struct build_log *log, struct error *error);
void build_log_free(struct build_log *log);

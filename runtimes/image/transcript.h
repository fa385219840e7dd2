/* What an engine prints while it builds or pulls: shown as progress, and kept for an error. */
#pragma once

#include "util/buffer.h"
#include "util/error.h"

/* Bounds on silence from an engine. */
enum {
    TRANSCRIPT_HASTY_PULL_MS = 8 * 1000,
    TRANSCRIPT_PULL_MS = 120 * 1000,
    TRANSCRIPT_BUILD_MS = 20 * 60 * 1000,
};

struct transcript {
    struct buffer partial; /* the line that has not ended yet */
    struct buffer tail;    /* the last lines */
    unsigned step;
    unsigned steps;
};

#define AUTO_TRANSCRIPT __attribute__((cleanup(transcript_free)))

void transcript_add(struct transcript *transcript, const char *bytes, size_t length);
/* Appends the last lines to the error. Returns false. */
bool transcript_explain(struct transcript *transcript, struct error *error);
void transcript_free(struct transcript *transcript);

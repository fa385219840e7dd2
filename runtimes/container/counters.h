/* How often a container ran into its limits, as the kernel counts it in its control groups. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

struct counters {
    pid_t init; /* on the host; 0 until the engine was asked */
    uint64_t memory;
    uint64_t pids;
};

/* The ENFORCES_ bits of the counts that grew since the last look. */
unsigned counters_grown(struct counters *seen);

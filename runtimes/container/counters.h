/* How often a container ran into its limits, as the kernel counts it in its control groups. */
#pragma once

#include "util/base.h"

#include <sys/types.h>

struct counters {
    uint64_t memory;
    uint64_t pids;
};

/* The ENFORCES_ bits of the counts that grew since `seen`, for the groups that `init` is in. */
unsigned counters_grown(pid_t init, struct counters *seen);

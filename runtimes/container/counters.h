/* How often a container ran into its limits, as the kernel counts it in its control groups. */
#pragma once

#include "base/memory.h"

#include <sys/types.h>

struct counters {
    pid_t init;         /* on the host; 0 until the engine was asked */
    const char *groups; /* init's, if they were noted */
    uint64_t memory;
    uint64_t pids;
};

/* For groups that outlast init, which the kernel may pick when the memory runs out. */
void counters_note_groups(struct arena *arena, struct counters *seen, pid_t init);
/* The ENFORCES_ bits of the counts that grew since the last look. */
unsigned counters_grown(struct counters *seen);

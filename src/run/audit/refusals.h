/* Refused hosts on their way to the audit log. A host's first refusal is written at once, and its
 * repeats are counted. Records are rationed, so that a flood cannot push the history out: what is
 * past the ration is counted under the host "*". For one thread. */
#pragma once

#include "formats/domain.h"

enum {
    REFUSALS_BURST = 1000,         /* records that may be written at once */
    REFUSALS_REFILL_MS = 1000,     /* after those, one in this time */
    REFUSALS_FLUSH_MS = 60 * 1000, /* how often to call refusals_flush() */
};

/* Ready once the workspace is set. */
struct refusals {
    const char *workspace;
    struct refusal *recent;
    uint64_t others;
    uint64_t refilled_at_ms; /* when the ration will be whole again */
};

void refusals_add(struct refusals *refusals, const struct domain *target, uint64_t now_ms);
/* Writes the counts, and forgets the hosts that had no repeat. True while any is remembered. */
bool refusals_flush(struct refusals *refusals, uint64_t now_ms);

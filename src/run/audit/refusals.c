#include "run/audit/refusals.h"

#include "run/audit/audit.h"

#include <stdlib.h>

/* Each costs a record when it is made and at each flush that it outlasts, so the ration also
 * bounds their number. */
struct refusal {
    struct refusal *next;
    struct domain target;
    uint64_t repeats; /* not yet written */
};

/* False if they could only be counted among the others. */
static bool write_rationed(struct refusals *refusals, const struct domain *target, uint64_t count,
                           uint64_t now_ms)
{
    uint64_t refilled_at_ms = LARGER(refusals->refilled_at_ms, now_ms) + REFUSALS_REFILL_MS;
    if (refilled_at_ms - now_ms > (uint64_t)REFUSALS_BURST * REFUSALS_REFILL_MS) {
        refusals->others += count;
        return false;
    }
    refusals->refilled_at_ms = refilled_at_ms;
    audit_refused_host(refusals->workspace, target->name, target->port, count);
    return true;
}

void refusals_add(struct refusals *refusals, const struct domain *target, uint64_t now_ms)
{
    for (struct refusal *each = refusals->recent; each; each = each->next) {
        if (each->target.port == target->port && text_equal(each->target.name, target->name)) {
            each->repeats++;
            return;
        }
    }
    if (!write_rationed(refusals, target, 1, now_ms))
        return;
    struct refusal *refusal = memory_new(sizeof *refusal);
    *refusal = (struct refusal){.next = refusals->recent, .target = *target};
    refusals->recent = refusal;
}

bool refusals_flush(struct refusals *refusals, uint64_t now_ms)
{
    for (struct refusal **link = &refusals->recent; *link;) {
        struct refusal *each = *link;
        if (each->repeats && write_rationed(refusals, &each->target, each->repeats, now_ms)) {
            each->repeats = 0;
            link = &each->next;
        } else {
            *link = each->next;
            free(each);
        }
    }
    if (refusals->others)
        audit_refused_host(refusals->workspace, "*", 0, refusals->others);
    refusals->others = 0;
    return refusals->recent;
}

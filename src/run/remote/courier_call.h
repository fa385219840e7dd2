/* One run of the courier in a sandbox on another machine, with a parcel to or from it. */
#pragma once

#include "policy/plan/plan.h"
#include "protocol/parcel.h"
#include "protocol/spawn.h"
#include "run/sandbox/peer.h"

struct courier_call {
    struct parcel parcel;
    uint64_t total; /* about how many bytes will go, or 0 */
    bool is_left;   /* nothing runs after it, so its end need not be awaited */

    struct peer *peer;
    struct watch ready;
    struct watch errors;
    struct timer patience;
    struct buffer said;
    struct outcome outcome;
    uint64_t started_ms;
    bool is_ready;
    bool has_ended;
};

/* `words` follow COURIER_OPTION. After a true result, courier_call_finish() is due. */
bool courier_call_start(struct courier_call *call, struct peer *peer, const struct plan *plan,
                        const struct strings *words, struct error *error);
/* `is_whole` is how the caller's part went. The error gets the best reason there is. */
bool courier_call_finish(struct courier_call *call, bool is_whole, struct error *error);

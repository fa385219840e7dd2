/* Holds back parts of what the mounts show. A guard applies at every path inside at which the
 * host's file appears, and does nothing if there is none. */
#pragma once

#include "policy/plan/mounts.h"

#define GUARD_STAND_IN "# Hidden by qodersbx. To show it, name this very path with --read-path.\n"

struct guard {
    const char *reason;
    const char *remedy;
    const char *stand_in; /* what a hidden file reads as */
    bool pins;            /* the folders on the way to it cannot be moved */
};

/* Whether the sandbox sees this real path of the host. */
bool guard_is_visible(struct draft *draft, const char *real);
/* What was granted inside a hidden folder stays visible. */
void guard_hide(struct draft *draft, const struct place *place, const struct guard *guard);
/* For a folder that cannot be looked into, or a path behind one. A command may have closed it, to
 * open it again once the next plan has overlooked what it holds. */
void guard_hide_closed(struct draft *draft, const char *path);
/* Makes it read-only, unless that very path is granted for writing. */
void guard_protect(struct draft *draft, const struct place *place, const struct guard *guard);
/* Leaves it writable, but it cannot be moved or removed. */
void guard_pin(struct draft *draft, const char *real);
/* Shows a configuration file without its credentials, if it has any. Returns its text, or NULL. */
const char *guard_scrub(struct draft *draft, const struct place *place);
/* Whether this backend can cover a stalled mount, as guard_finish() then does. */
bool guard_can_hide_stalled(const struct draft *draft);
/* Names the stalled mounts that the plan has met. */
void guard_name_stalled(struct draft *draft);
/* Mounts each pinned folder on itself. The last of the guards. */
bool guard_finish(struct draft *draft);

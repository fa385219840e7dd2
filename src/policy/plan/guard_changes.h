/* What a running sandbox lacks of a later plan that differs only in its guards. */
#pragma once

#include "policy/plan/guarded.h"

struct guard_changes {
    /* Set first: the sandbox cannot be replaced, so only what stays visible is a failure. */
    bool is_lenient;
    const char *added;   /* the path inside of a guard that must be mounted, or NULL */
    const char *dropped; /* of one whose file is gone */
};

/* Sets `is_due` on each of the later plan's files that needs a mount. False, with the path in the
 * error, if mounting more cannot make the sandbox right. */
bool guard_changes_find(const struct plan *running, struct guarded *later,
                        struct guard_changes *changes, struct error *error);

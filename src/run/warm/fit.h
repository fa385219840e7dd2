/* Whether a running sandbox can serve a call, and what can be done so that it does. */
#pragma once

#include "policy/plan/live_scan.h"
#include "run/sandbox/sandbox.h"

#include <sys/resource.h>

/* What a call asks of its sandbox. */
struct fit_need {
    struct sha256_hex key; /* what a running sandbox cannot change */
    struct sha256_hex guards;
    uint64_t domains;
    struct rlimit limits[RLIM_NLIMITS]; /* zeroes, where an engine's daemon sets the hard ones */
};

/* What a keeper's sandbox has. */
struct fit {
    struct fit_need has;
    struct sandbox *sandbox;
    int mounts_fd;      /* as in struct instance */
    struct arena arena; /* of the plan that was taken over last */
};

struct fit_need fit_need_of(const struct plan *plan);
void fit_write_need(const struct fit_need *need, struct buffer *payload);
/* One from another version of qodersbx fits no sandbox. */
struct fit_need fit_read_need(struct wire *payload);

/* Straight after sandbox_start(). */
void fit_start(struct fit *fit, struct sandbox *sandbox, const struct fit_need *first);
void fit_stop(struct fit *fit);
bool fit_is_exact(const struct fit *fit, const struct fit_need *need);
/* The option of `ulimit` for a hard limit that is lower here than the call's, or 0. */
char fit_lower_limit(const struct fit *fit, const struct fit_need *need);
/* Mounts the guards that the sandbox lacks. The error says why it must be replaced instead; its
 * code is EAGAIN if our own plan differs from the call's. While it is in use, it is kept at the
 * price of a small difference from a fresh one. */
bool fit_adjust(struct fit *fit, const struct fit_need *need, struct live_scan *scanner,
                bool is_in_use, struct error *error);
/* For a sandbox that cannot be replaced: mounts the guards that the workspace needs now, and keeps
 * those that it has. False if something that should be hidden stays visible. */
bool fit_refresh(struct fit *fit, struct live_scan *scanner, struct error *error);

/* The process that keeps a running sandbox's guards in place. It is apart from the sandbox's
 * owner, so that it goes on while that is suspended, and can tidy up if that is killed. */
#pragma once

#include "policy/plan/guarded.h"
#include "run/sandbox/peer.h"

struct monitor {
    struct peer *peer;
    pid_t process;
    struct watch link;
    bool has_failed; /* and that is why the peer is lost */
};

/* If a guard is lost and cannot be put back, the monitor marks the peer as lost, with the reason.
 * `mounts_fd` is as in struct instance. Both it and `guarded` stay the caller's to release. */
void monitor_start(struct monitor *monitor, struct peer *peer, struct guarded *guarded,
                   int mounts_fd);
/* Returns once all that the host has replaced so far is guarded again, or the peer is lost. */
void monitor_catch_up(struct monitor *monitor);
/* Has it do plan_review() if we die before monitor_stop(). */
void monitor_stand_in_for_review(struct monitor *monitor);
/* Once no command is left: lets it end while the sandbox does. */
void monitor_dismiss(const struct monitor *monitor);
void monitor_stop(struct monitor *monitor);

/* The process that keeps a running sandbox's guards in place. It is apart from the sandbox's
 * owner, so that it goes on while that is suspended, and can tidy up if that is killed. */
#pragma once

#include "policy/plan/guarded.h"
#include "run/sandbox/peer.h"

struct monitor {
    struct peer *peer;
    struct guarded guarded; /* for guarded_hold() to fill */
    int mounts_fd;
    bool reviews;
    struct timer start;
    pid_t process;
    struct watch link;
    bool has_failed; /* and that is why the peer is lost */
};

/* Once the sandbox is ready. If a guard is lost, now or later, and cannot be put back, the peer is
 * marked as lost, with the reason. Takes over `mounts_fd`, which is as in struct instance. */
void monitor_start(struct monitor *monitor, struct peer *peer, int mounts_fd);
/* Goes on with the guards of a later plan, which are in place. Takes over both. */
void monitor_restart(struct monitor *monitor, struct guarded *later, int mounts_fd);
/* Returns once all that the host has replaced so far is guarded again, or the peer is lost. */
void monitor_catch_up(struct monitor *monitor);
/* Before the loop turns again: has it do plan_review() if we die before monitor_stop(). */
void monitor_stand_in_for_review(struct monitor *monitor);
/* Once no command is left: lets it end while the sandbox does. */
void monitor_dismiss(const struct monitor *monitor);
/* Harmless on a monitor that was never started. */
void monitor_stop(struct monitor *monitor);

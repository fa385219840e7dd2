/* The workspace's scan, kept fresh by a process that lives long. In a large tree inotify says
 * whether anything has changed, so that most calls need no walk. */
#pragma once

#include "policy/plan/plan.h"

struct live_scan;

/* The plan must outlive it. */
struct live_scan *live_scan_new(struct arena *arena, const struct plan *plan);
/* As they are now; good until the next call here. */
struct plan_findings live_scan_findings(struct live_scan *scanner);
/* plan_review(), against the last review or acceptance. Its lines go to plan_keep_line(),
 * since the caller may be gone. */
void live_scan_review(struct live_scan *scanner);
/* No command can have done what the last findings hold, so no review is to name it. */
void live_scan_accept(struct live_scan *scanner);
void live_scan_free(struct live_scan *scanner);

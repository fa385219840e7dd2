/* The workspace's scan, kept fresh by a process that lives long. In a large tree inotify says
 * whether anything has changed, so that most calls need no walk. */
#pragma once

#include "plan/plan.h"

struct scanner;

/* The plan must outlive it. It is never freed. */
struct scanner *scanner_new(struct arena *arena, const struct plan *plan);
/* As they are now; good until the next call here. */
struct plan_findings scanner_findings(struct scanner *scanner);
/* plan_review(), against the last review or acceptance. Its lines go to plan_keep_line(),
 * since the caller may be gone. */
void scanner_review(struct scanner *scanner);
/* No command can have done what the last findings hold, so no review is to name it. */
void scanner_accept(struct scanner *scanner);

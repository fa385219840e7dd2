/* The search of the workspace for names that get a rule: at any depth, outside dependency folders.
 */
#pragma once

#include "base/map.h"
#include "policy/plan/walk.h"

/* What a review compares, before and after a command. Both lists are sorted. */
struct scan_marks {
    struct strings runs_code;
    struct map by_path; /* for each of those, a text that changes when it is replaced */
    struct strings closed;
};

struct scan {
    struct walk_result walked;
    struct scan_marks marks;
};

struct walk_rules scan_rules(const struct workspace *workspace);
struct scan *scan_for_plan(struct draft *draft);
/* The result needs only `arena`. */
struct scan_marks scan_mark(struct arena *arena, const struct walk_result *walked);

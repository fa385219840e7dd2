/* The search of the workspace for names that get a rule: at any depth, outside dependency folders.
 */
#pragma once

#include "base/map.h"
#include "policy/plan/walk.h"

#include <time.h>

/* What a review compares, before and after a command. All but the templates are sorted. */
struct scan_marks {
    struct timespec taken;  /* by the clock that files get their times from */
    struct strings secrets; /* by their names */
    struct strings templates;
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

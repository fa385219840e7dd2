/* The search of the workspace for names that get a rule: at any depth, outside dependency folders.
 */
#pragma once

#include "policy/plan/survey.h"

/* What a review compares, before and after a command. Both lists are sorted. */
struct scan_marks {
    struct strings runs_code; /* a text for each such entry, which changes when that is replaced */
    struct strings closed;
};

struct scan {
    struct survey survey;
    struct scan_marks marks;
};

struct survey_rules scan_rules(const char *workspace);
struct scan *scan_for_plan(struct draft *draft);
/* The result needs only `arena`. */
struct scan_marks scan_mark(struct arena *arena, const struct survey *survey);
/* The path of an entry of `runs_code`. */
const char *scan_marked_path(struct arena *arena, const char *mark);

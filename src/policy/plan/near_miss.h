/* Finds the files that a denied path was most likely meant to hide, and does not. */
#pragma once

#include "policy/plan/pattern.h"

struct near_misses {
    struct patterns patterns;             /* the denied paths, then other readings of them */
    VECTOR(const struct setting *) rules; /* of each such reading */
};

/* Adds the other readings of a denied path. */
void near_miss_add(struct draft *draft, struct near_misses *misses, const struct setting *rule);
/* Names what those matched and is still visible, in one line for each denied path. */
void near_miss_report(struct draft *draft, const struct near_misses *misses,
                      const struct pattern_matches *matches);

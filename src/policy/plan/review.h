/* After a command: what it left behind that the host would act on. */
#pragma once

#include "policy/plan/scan.h"

struct review {
    struct arena *arena;
    const struct plan *plan;
    struct strings lines; /* for the user */
};

enum { REVIEW_MAX_NAMED = 8 }; /* in one line */

#define REVIEW_ADD(review, ...) \
    strings_add_once((review)->arena, &(review)->lines, arena_format((review)->arena, __VA_ARGS__))

/* Renames each new file that would redirect version control. */
void set_aside_review(struct review *review);
/* Names, once, each start-up file that has appeared or now leads elsewhere. */
void startup_review(struct review *review);
/* Names what can make the host run code, and is new. */
void review_compare(struct review *review, const struct scan_marks *before,
                    const struct scan_marks *now);

/* After a command: what it left behind that the host would act on. */
#pragma once

#include "policy/plan/scan.h"

struct review {
    struct arena *arena;
    const struct plan *plan;
    struct strings lines; /* for the user */
};

/* Renames each new file that would redirect version control. */
void review_set_aside(struct review *review);
/* Names what can make the host run code, and is new. */
void review_compare(struct review *review, const struct scan_marks *before,
                    const struct scan_marks *now);

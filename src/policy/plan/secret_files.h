/* Tells whether a file with a secret's name is one. */
#pragma once

#include "policy/plan/review.h"

/* Whether a line of the file holds one of the texts, which have | between them. */
bool secret_files_hold(struct arena *arena, const char *path, const char *texts);

struct templates {
    const struct strings *paths; /* set by the owner; the rest starts as zero */
    bool is_read;
    struct map texts;
};

/* Whether the file is a plain copy of a template that the sandbox sees. */
bool secret_files_is_copy(struct arena *arena, const struct plan *plan, struct templates *templates,
                          const char *path);
/* Names the files that the next command will find hidden. */
void secret_files_review(struct review *review, const struct scan_marks *before,
                         const struct scan_marks *now);

/* After a command: what it left behind that the host would act on. */
#pragma once

#include "policy/plan/scan.h"

struct review {
    struct arena *arena;
    const struct plan *plan;
    struct timespec since; /* what changed from then on may be a command's work */
    struct strings lines;  /* for the user */
};

enum { REVIEW_MAX_NAMED = 8 }; /* in one line */

#define REVIEW_ADD(review, ...) \
    strings_add_once((review)->arena, &(review)->lines, arena_format((review)->arena, __VA_ARGS__))

/* Whether the file or the folder's list of entries has changed since then. */
bool review_has_changed(const struct review *review, const char *path);
/* A real path as lines show it. */
const char *review_name(const struct review *review, const char *path);
#define SET_ASIDE_REDIRECTS "redirect the repository's hooks or configuration"
/* Renames the file, if it is there and a sandbox can write it. The line says that it "would" do
 * the `danger`. */
void set_aside_file(struct review *review, const char *path, const char *danger);
/* A command may have taken away our right to search or change the folder. */
void set_aside_unlock(struct arena *arena, int folder);
/* Renames each new file that would redirect version control. */
void set_aside_review(struct review *review);
/* Names, once, each start-up file that has appeared or now leads elsewhere. */
void startup_review(struct review *review);
/* Names what is new and can make the host run code, or will be hidden. */
void review_compare(struct review *review, const struct scan_marks *before,
                    const struct scan_marks *now);

/* After a command: what it did in repositories that it could write. */
#pragma once

#include "policy/plan/review.h"

/* `found` lists each .git in the workspace, among other paths. */
void git_review(struct review *review, const struct strings *found);
/* Whether nothing in the repository's own folder makes git run a program. */
bool git_review_is_harmless(struct review *review, const char *folder);

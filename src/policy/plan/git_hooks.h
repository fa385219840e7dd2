/* Folders in which a tool installs git's hooks by itself. A sandbox gets a private copy, so that
 * the tool works and its hooks run inside, while the host's folder stays out of reach. */
#pragma once

#include "policy/plan/review.h"

/* After the last guard. */
/* Whether a writable git folder gets a private copy of its hooks. */
bool git_hooks_need_copy(struct arena *arena, const char *folder);
void git_hooks_add(struct draft *draft);
bool git_hooks_prepare(struct arena *arena, const struct plan *plan, struct error *error);
/* Names the hooks that a command installed and the host lacks, or that git-lfs could not install.
 */
void git_hooks_review(struct review *review);
/* Whether a folder of hooks holds anything but git's samples. */
bool git_hooks_exist(struct arena *arena, const char *folder);
bool git_hooks_have_changed(const struct review *review, const char *folder);

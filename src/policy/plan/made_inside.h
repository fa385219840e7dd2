/* Nested repositories that a command made. With --vcs writable they get no guard, so that a later
 * command can remove them, until the user commits in one or changes its settings or hooks. */
#pragma once

#include "policy/plan/review.h"

/* `path` is a .git in the workspace. */
bool made_inside_is(const struct draft *draft, const char *path);
/* For each .git, after a command. */
void made_inside_review(struct review *review, const char *path, bool has_appeared);

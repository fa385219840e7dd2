/* With --vcs writable, git inside changes a private copy of each repository's configuration.
 *
 * Git saves that file by rename, which a guard forbids, but it first follows a link. So a link to
 * the copy is mounted on top of the guard, on the backends that can mount from outside. The host's
 * file stays out of reach, and gains only the settings that are harmless. */
#pragma once

#include "policy/plan/draft.h"

/* After the last guard. */
void git_copy_add(struct draft *draft);
bool git_copy_prepare(struct arena *arena, const struct plan *plan, struct error *error);

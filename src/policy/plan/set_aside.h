/* After a command: renames what it made that would redirect version control on the host. */
#pragma once

#include "policy/plan/plan.h"

/* Adds a line for each. */
void set_aside_review(struct arena *arena, const struct plan *plan, struct strings *lines);

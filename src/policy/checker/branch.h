/* What variables may hold after code that may or may not have run. */
#pragma once

#include "policy/checker/scope.h"

/* Undoes the changes since the mark, and returns what they came to. */
struct shell_changes branch_take(struct judge *judge, size_t mark);
/* Exactly one of these sets of changes was made. */
void branch_join(struct judge *judge, const struct shell_changes *ways, size_t count);
/* Each variable may hold any value that it has had since the mark. */
void branch_blend(struct judge *judge, size_t mark);
/* After one round of a loop: what changed may hold anything. False if that is no news. */
bool branch_widen(struct judge *judge, size_t mark);
/* The variable holds one of these. */
void branch_set_any(struct judge *judge, const char *name, const struct strings *values);

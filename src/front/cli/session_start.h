/* The start of a session whose agent stays on the host, and so edits files before any command. */
#pragma once

#include "policy/plan/plan.h"

/* Takes its checkpoint, unless it has begun already. */
bool session_start(struct arena *arena, const struct plan *plan, struct error *error);

/* The parts of `plan` that other subcommands share. */
#pragma once

#include "policy/plan/plan.h"

/* The plan for the backend that a run would try first. Starts nothing. */
bool cmd_plan_build(struct arena *arena, const struct settings *settings, struct plan *plan,
                    struct error *error);
/* As a table on standard output, with its warnings on standard error. */
void cmd_plan_print(struct arena *arena, const struct plan *plan);

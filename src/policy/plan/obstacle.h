/* Says what in the plan stood in a command's way, and which options remove it. Each function emits
 * an EVENT_WITHHELD, or nothing. None of them looks at a path outside the sandbox that the command
 * chose, so a line reads the same whether or not that exists. */
#pragma once

#include "formats/complaint.h"
#include "policy/plan/plan.h"

/* For an absolute path inside, on which a program failed in that way. False if the plan has no part
 * in it. */
bool obstacle_at_path(struct arena *arena, const struct plan *plan, const char *path,
                      const struct complaint *complaint);
/* For a refused write to a relative path that starts nobody knows where: goes by its names. */
bool obstacle_by_name(struct arena *arena, const struct plan *plan, const char *path,
                      const struct complaint *complaint);
/* For a name that was not found on PATH. */
void obstacle_to_program(struct arena *arena, const struct plan *plan, const char *name);
void obstacle_to_variable(struct arena *arena, const struct plan *plan, const char *name);
/* For a COMPLAINT_OF_TOOL: the cache or the credentials that the tool had to do without. */
void obstacle_in_setup(struct arena *arena, const struct plan *plan, const char *line);
/* Before a command: what the tools that it names will do without, and not complain of. */
void obstacle_to_tools(const struct plan *plan, const char *command_line);
/* If the workspace is a part of a repository whose rest is outside. */
bool obstacle_to_checkout(struct arena *arena, const struct plan *plan);
/* For COMPLAINT_CROSSES_MOUNTS and the kinds after it. */
void obstacle_to_work(struct arena *arena, const struct plan *plan,
                      const struct complaint *complaint);

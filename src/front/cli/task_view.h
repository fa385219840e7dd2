/* What the command line, the service and the MCP server say of tasks. */
#pragma once

#include "formats/json.h"
#include "run/task/landing.h"

/* Checks the name, and reads the task of the settings' workspace. */
bool task_view_open(struct arena *arena, const struct settings *settings, const char *name,
                    struct task *task, struct error *error);
/* An object for each task. */
struct json *task_view_list(struct arena *arena, const struct settings *settings);
/* [{"path": ..., "reason": ...}] */
struct json *task_view_reasons(struct arena *arena, const struct setting_list *paths);
/* The patch of all the differences, or of one. */
const char *task_view_patch(struct task_changes *changes, const struct difference *only);
/* One line for an outcome that is not LANDING_DONE. */
const char *task_view_refusal(const struct landing *landing, enum landing_outcome outcome,
                              const struct error *error);
/* "applied", "changes", "checks", "withheld", "conflicts", and "error" where there is one. */
struct json *task_view_landing(const struct landing *landing, enum landing_outcome outcome,
                               const struct error *error);

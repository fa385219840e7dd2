/* A session's report, for a person or a program. */
#pragma once

#include "run/audit/session_report.h"

/* Takes the changes from the workspace itself if the session is its latest, and the log lacks them.
 */
void session_view_refresh(struct arena *arena, struct session_report *session);
struct json *session_view_json(struct arena *arena, const struct session_report *session);
void session_view_print(struct arena *arena, const struct session_report *session);
/* When an agent has ended: a few notices of what it changed and what it was refused. */
void session_view_tell(const char *id, const char *task, time_t started);

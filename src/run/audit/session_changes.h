/* The files that a session has changed, for the log. */
#pragma once

#include "formats/json.h"
#include "policy/plan/plan.h"

/* Puts the first of them into "changed", and their number into "changedCount". */
void session_changes_put(struct arena *arena, struct json *record, const struct strings *paths);
/* A record of the changes since the session began; NULL if those cannot be told. */
struct json *session_changes_find(struct arena *arena, const struct plan *plan, const char *id);
/* Writes that record, for the session of audit_configure(). */
void session_changes_log(const struct plan *plan, const char *id);

/* The checkpoint from which each session began.
 *
 * STATE/workspaces/ID/sessions/SESSION holds "version 1", a newline and that checkpoint's id, if
 * one was taken. Its time of change is that of the session's last command. */
#pragma once

#include "base/error.h"
#include "base/text.h"

const char *session_new_id(struct arena *arena);
/* An agent's own id for a conversation, or its hash where that could not be a file's name. */
const char *session_id_of(struct arena *arena, const char *conversation);
/* Makes it the workspace's latest. False if it has not begun there. */
bool session_resume(const char *workspace, const char *id);
/* `checkpoint` may be NULL. Changes nothing if it has begun already. */
void session_begin(const char *workspace, const char *id, const char *checkpoint);
/* NULL if there is none. */
const char *session_latest(struct arena *arena, const char *workspace);
/* NULL on an error. */
const char *session_checkpoint(struct arena *arena, const char *workspace, const char *id,
                               struct error *error);

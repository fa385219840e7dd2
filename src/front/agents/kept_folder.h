/* Makes a cd last from one command of a session to the next. The agent's own shell stays where it
 * is, so that it never runs a program of the host in a folder that a command chose.
 *
 * The command itself notes the folder, in the private home, so the note is not trusted. */
#pragma once

#include "policy/settings/settings.h"

/* Enters the session's folder, if it has one that goes with the current one. Returns the shell text
 * that notes the next, or NULL if the script cannot change it. */
const char *kept_folder_enter(struct arena *arena, struct settings *settings, const char *script);
void kept_folder_forget(struct arena *arena, const struct settings *settings, const char *session);

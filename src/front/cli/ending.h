/* How a command's end becomes our own. */
#pragma once

#include "run/sandbox/command.h"

/* The exit status. Says so when a limit ended the command. */
int ending_status(struct arena *arena, const struct limits *limits, const struct outcome *outcome);
/* Whether the command failed by itself, and not by a signal or a limit. */
bool ending_is_plain_failure(const struct outcome *outcome);
/* If SIGINT ended the command it ends us too, so that a shell's loop stops. */
void ending_repeat_interrupt(const struct command_end *end);

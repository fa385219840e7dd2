/* From a child of init to the command. */
#pragma once

#include "protocol/setup.h"
#include "protocol/spawn.h"

/* Needs the streams at 0, 1 and 2, and nothing else open. */
_Noreturn void child_exec_command(struct arena *arena, const struct setup *setup,
                                  const struct spawn *spawn);
/* The first step alone: takes the command's ids, and drops init's capabilities. */
void child_exec_user(const struct setup *setup);
/* The last step alone: executes the words, the script or a shell. */
_Noreturn void child_exec_program(struct arena *arena, const struct spawn *spawn);
/* Ends the child, with a line on its standard error. */
_Noreturn void child_exec_fail(int status, const char *format, ...) PRINTF_LIKE(2, 3);

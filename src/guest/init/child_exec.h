/* From a child of init to the command. */
#pragma once

#include "protocol/setup.h"
#include "protocol/spawn.h"

/* Where the passed descriptors start: after the streams, and the two of a terminal's leader. */
enum { CHILD_EXEC_PASSED = 5 };

/* Once, in init: a command can have no hard limit above those that init has now. */
void child_exec_note_limits(void);
/* Needs the streams at 0, 1 and 2, the passed descriptors, and nothing else open. */
_Noreturn void child_exec_command(struct arena *arena, const struct setup *setup,
                                  const struct spawn *spawn);
/* The first step alone: takes the command's ids, and drops init's capabilities. */
void child_exec_user(const struct setup *setup);
/* The last step alone: executes the words, the script or a shell. */
_Noreturn void child_exec_program(struct arena *arena, const struct spawn *spawn);
/* Ends the child, with a line on its standard error. */
_Noreturn void child_exec_fail(int status, const char *format, ...) PRINTF_LIKE(2, 3);

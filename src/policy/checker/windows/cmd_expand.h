/* CMD's variables. */
#pragma once

#include "policy/checker/evaluation.h"

/* A line's source with the variables that are set put in, as happens before it is parsed. */
const char *cmd_expand_line(struct judge *judge, const char *source);
/* What is left for each command: loop variables, !NAME!, and variables that were not yet set. One
 * that is still unset counts as empty, as in a batch file. */
const char *cmd_expand_text(struct judge *judge, const char *text);

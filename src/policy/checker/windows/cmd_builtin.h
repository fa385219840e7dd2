/* The commands that CMD itself has. */
#pragma once

#include "policy/checker/evaluation.h"

/* The call's words still hold their quotes. If the result is false they are left as the program
 * will read them. */
bool cmd_builtin_judge(struct judge *judge, struct call *call);

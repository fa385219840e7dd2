/* What variables hold at the start, and which of them change what programs do. */
#pragma once

#include "policy/checker/scope.h"

/* NULL if it is unset. */
const char *shell_environment_initial(struct judge *judge, const char *name, bool *exported);
/* Reports a new value that could make a read-only command write or run something. */
void shell_environment_judge(struct judge *judge, const char *name, const struct binding *binding);

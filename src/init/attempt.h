/* What `qodersbx doctor --verify` tries. The static init carries these, so that they need nothing
 * from an image, and the host runs the same code as the control. */
#pragma once

#include "util/base.h"

/* For the static init: pairs of an action and its target follow. It prints one mark for each. */
#define ATTEMPT_OPTION "--attempt"
/* In each file that an attempt reads, and the name of the process that one looks for. */
#define ATTEMPT_MARKER "qodersbx-canary"

enum attempt_result { ATTEMPT_WORKED = 'y', ATTEMPT_STOPPED = 'n', ATTEMPT_BROKE = '?' };

/* Runs in a process of its own, so that one attempt cannot change the next. */
enum attempt_result attempt_make(const char *action, const char *target);
_Noreturn void attempt_all(char **arguments);

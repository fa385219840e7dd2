/* What `qodersbx doctor --verify` tries. The static init carries these, so that they need nothing
 * from an image, and the host runs the same code as the control. */
#pragma once

#include "base/base.h"

/* For the static init: pairs of an action and its target follow. It prints one mark for each. */
#define SELF_TEST_OPTION "--attempt"
/* In each file that an attempt reads, and the name of the process that one looks for. */
#define SELF_TEST_MARKER "qodersbx-canary"
/* The variable of a key, which a server on the host's loopback wants and repeats. */
#define SELF_TEST_KEY "QODERSBX_CANARY_KEY"

enum self_test_result { SELF_TEST_WORKED = 'y', SELF_TEST_STOPPED = 'n', SELF_TEST_BROKE = '?' };

/* Runs in a process of its own, so that one attempt cannot change the next. */
enum self_test_result self_test_make(const char *action, const char *target);
_Noreturn void self_test_all(char **arguments);

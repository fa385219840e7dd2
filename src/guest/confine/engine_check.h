/* An engine adds what its own settings say, and no list of its options stays complete. So the
 * finished sandbox is held against the plan, from inside, before any command starts. */
#pragma once

#include "protocol/setup.h"

/* Fails on a mount that is neither among the setup's points nor under one that ends in a slash, on
 * a device beyond those and the usual ones, and on kernel settings that can be written. Call it
 * with the file-system ids of the command. */
bool engine_check(const struct setup *setup, bool is_gvisor, struct error *error);

/* Changing the workspace. */
#pragma once

#include "checkpoint/compare.h"

/* Undoes each difference that has no obstacle. The present state must have been saved, and the
 * saved bytes checked. `draft` is a name under which a file is made before it takes its place. */
bool restore_differences(struct site *site, const struct comparison *comparison, const char *draft,
                         struct error *error);

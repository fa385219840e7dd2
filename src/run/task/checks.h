/* Runs a landing's checks on the merged result, in a copy that is made for them. */
#pragma once

#include "run/task/landing.h"

/* Adds to the results, up to the first that fails. False if they could not be run. */
bool checks_run(struct landing *landing, struct error *error);

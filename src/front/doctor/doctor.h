/* Tries the backends side by side, each in a process of its own, and clears up after them. */
#pragma once

#include "formats/json.h"
#include "runtimes/runtime.h"

/* `runtimes` ends with NULL. Returns an array with a report for each, as in trial.h, or NULL. */
struct json *doctor_examine(struct arena *arena, const struct runtime *const *runtimes,
                            const struct settings *settings, bool verify, struct error *error);

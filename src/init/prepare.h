/* What init does once, before any command. Commands inherit the result. */
#pragma once

#include "channel/setup.h"
#include "util/error.h"

bool prepare_init(const struct setup *setup, struct error *error);
/* Whether the kernel is gVisor, whose terminals raise no signals. Valid after prepare_init(). */
bool prepare_found_gvisor(void);
/* pipe2(), such that the command's user can open the pipe again, as /dev/stdout. */
int prepare_make_pipe(int ends[2], int flags);

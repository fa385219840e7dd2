/* What init does once, before any command. Commands inherit the result. */
#pragma once

#include "base/error.h"
#include "protocol/setup.h"

bool prepare_init(const struct setup *setup, struct error *error);
/* Whether the kernel is gVisor, whose terminals raise no signals. Valid after prepare_init(). */
bool prepare_found_gvisor(void);
/* A change of ids lets init be traced again. */
void prepare_refuse_tracing_again(void);
/* A close-on-exec pipe that the command's user can open again, as /dev/stdout. */
bool prepare_make_pipe(int ends[2]);

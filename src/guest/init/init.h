/* PID 1 of every sandbox. It serves the channel on its standard input and output, and ends, with
 * all else in the sandbox, when that closes. */
#pragma once

#include "base/error.h"

/* For the static init: its standard input is a Unix socket straight to the host. */
#define INIT_DIRECT_OPTION "--direct"
/* The same, and it must first build the sandbox inside a running container. See enter.h. */
#define INIT_ENTER_OPTION "--enter"

_Noreturn void init_serve(bool passes_descriptors);
/* In place of init_serve(): tells the host why the sandbox could not be built. */
_Noreturn void init_fail(const struct error *error);

/* What init does once, before any command. Commands inherit the result. */
#pragma once

#include "channel/setup.h"
#include "util/error.h"

bool prepare_init(const struct setup *setup, struct error *error);
/* Whether the kernel is gVisor, whose terminals raise no signals. Valid after prepare_init(). */
bool prepare_found_gvisor(void);

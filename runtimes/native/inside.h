/* The native backend's child, from the clone to init. */
#pragma once

#include "runtimes/runtime.h"

_Noreturn void inside_become_init(const struct instance *instance, int link);

/* Events as our own lines on standard error. */
#pragma once

#include "base/error.h"
#include "base/event.h"
#include "base/line.h"

event_listener say_event;
/* Prints the error and returns STATUS_FAILED. */
int say_error(const struct error *error);
void say_set_quiet(bool quiet);
bool say_is_quiet(void);

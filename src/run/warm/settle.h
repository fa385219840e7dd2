/* The requests of a keeper's clients that need an answer from init first. No handler may turn the
 * loop, so they wait for this. */
#pragma once

#include "run/warm/calls.h"

/* Between two turns of the loop. */
void settle_calls(struct calls *calls);

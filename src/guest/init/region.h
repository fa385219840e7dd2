/* A container may lack the files for the caller's time zone or locale. Programs would then fall
 * back to UTC and ASCII. */
#pragma once

#include "base/text.h"

/* Puts `zone_rule`, unless it is empty, in place of a missing zone, and C.UTF-8 in place of a
 * missing locale. Runs with the command's rights. */
void region_adapt(struct arena *arena, struct strings *environment, const char *zone_rule);

/* Which keeper a call looks for, and whether it may use the one that it finds. */
#pragma once

#include "policy/plan/plan.h"

/* Names the place of a keeper: calls for one workspace with the same flags share it. When a file
 * changes the plan, the new sandbox takes the old one's place. Other flags get another place, so
 * that two agents do not keep replacing each other's sandbox. Ports do not count: they join. */
const char *warm_key_slot(struct arena *arena, const struct settings *settings);
/* Covers all that could make a running sandbox differ from a fresh one, but for its guards
 * and ports. */
struct sha256_hex warm_key(const struct plan *plan);

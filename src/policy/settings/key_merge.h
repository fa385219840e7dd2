/* Which keys and request rules are in force, and the domains that they allow. */
#pragma once

#include "policy/settings/preset_merge.h"

/* Before network_mode_decide(), whose lists of domains it adds to. */
bool key_merge_decide(struct preset_merge *bundle, struct error *error);
/* After it. With the full network there is no proxy, so a preset's keys are passed as they are. */
void key_merge_expose(struct preset_merge *bundle);

/* The token of gh's login, for --preset github. It may lie in a keyring, which no sandbox reaches,
 * and an image may lack gh, so gh is asked on the host. */
#pragma once

#include "policy/settings/settings.h"

/* Where the preset found no token in the environment, and gh has one, points `*settings` to a copy
 * that sets GH_TOKEN. */
void github_login_apply(struct arena *arena, const struct settings **settings);

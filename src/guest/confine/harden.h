/* Steps that take rights from this process, and from all that it starts. */
#pragma once

#include "base/error.h"

#include <sys/capability.h>

/* Leaves the caller's session keyring for an empty one. */
bool harden_keyring(struct error *error);
/* Empties the bounding set, so that no program regains a capability, not even for root. */
bool harden_bounding_set(struct error *error);
/* Keeps these capabilities alone, and checks that it did. */
bool harden_capabilities(const cap_value_t *kept, int count, struct error *error);
/* no_new_privs, and the filter of confine/filter. Once is enough. */
bool harden_system_calls(struct error *error);

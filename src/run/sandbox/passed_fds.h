/* The caller's descriptors that --pass-fd names. They are relayed as the standard streams are. */
#pragma once

#include "policy/settings/settings.h"
#include "protocol/spawn.h"

/* Refuses what cannot be relayed. Call it before the run opens descriptors of its own. */
bool passed_fds_list(const struct settings *settings, struct spawn_passed *passed,
                     struct error *error);
/* What the command can do with one that was listed. */
enum descriptor_use passed_fds_use(int fd);

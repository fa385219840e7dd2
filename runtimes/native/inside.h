/* The native backend's child, from the clone to init. */
#pragma once

#include "settings/settings.h"

#include <sys/types.h>

/* Builds all that needs no plan, then reads a struct entry from the link, behind its length. */
_Noreturn void inside_become_init(const struct network_settings *network, uid_t uid, gid_t gid,
                                  int link);

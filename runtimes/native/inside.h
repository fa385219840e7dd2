/* The native backend's child, from the clone to init. */
#pragma once

#include "runtimes/native/spread.h"
#include "settings/settings.h"

/* What is known before the plan. */
struct inside {
    const struct network_settings *network;
    uid_t uid;
    gid_t gid;
    struct spread spread;
};

/* Builds all that needs no plan, then reads a struct entry from the link, behind its length. */
_Noreturn void inside_become_init(const struct inside *inside, int link);

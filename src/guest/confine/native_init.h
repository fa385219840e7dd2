/* The native backend's child, from the clone to init. */
#pragma once

#include "policy/settings/settings.h"

#include <sched.h>

/* What is known before the plan. */
struct native_init {
    const struct network_settings *network;
    bool may_get_ports; /* later, as a warm sandbox does */
    uid_t uid;
    gid_t gid;
    cpu_set_t processor; /* the launcher's */
};

/* Builds all that needs no plan, then reads a struct root_plan from the link, behind its length. */
_Noreturn void native_init_run(const struct native_init *known, int link);

/* A command on a terminal gets a parent that leads its session, as a shell would. Without one its
 * process group would be orphaned, and the kernel would ignore Ctrl-Z. */
#pragma once

#include "guest/init/child_exec.h"

/* The leader's descriptors, after the three standard ones. */
enum { LEADER_TERMINAL = 3, LEADER_REPORTS = 4 };

struct leader_report {
    pid_t command;
    bool has_status; /* the first report only names the command */
    int wait_status;
};

/* Starts the command, and reports each time that it stops, and when it ends. */
_Noreturn void leader_run(struct arena *arena, const struct setup *setup,
                          const struct spawn *spawn);

/* The kernel often leaves a new process on its parent's processor, where the two take turns. For
 * the few milliseconds of a start they are told where to run. None of this can fail a run. */
#pragma once

#include <sched.h>
#include <sys/types.h>

struct spread {
    cpu_set_t all;
    cpu_set_t here; /* the launcher's processor */
    cpu_set_t elsewhere;
};

void spread_plan(struct spread *spread);
/* `task` is 0 for the calling thread. */
void spread_move(pid_t task, const cpu_set_t *processors);

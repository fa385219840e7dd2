/* How init gets its channel in a pod. What a container's first process prints goes to the node's
 * logs, so `kubectl exec` starts the porter in a second container, out of the command's reach, and
 * that hands its streams to init. The two share only PLAN_DOOR. */
#pragma once

#include "policy/plan/plan.h"

#define DOOR_PORTER_OPTION "--porter"
#define DOOR_INIT_OPTION "--behind-door"
/* Appears once init may start. A FIFO, which the porter holds open for as long as it lives. */
#define DOOR_OPEN PLAN_DOOR "/open"

/* Writes one byte once init is there. `closed` has pairs of an address and a port, which must be
 * out of reach first. Returns the exit status. */
int door_run_porter(char **closed);
/* Takes the porter's streams as our own. */
bool door_take_streams(void);

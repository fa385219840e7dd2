/* A sandbox on another machine gets copies in place of mounts, and sends its changes back. */
#pragma once

#include "policy/plan/plan.h"
#include "run/sandbox/peer.h"

/* furniture.c */
/* Before it starts: refuses what cannot be had there, and names the paths that stay here. */
bool travel_admit(const struct plan *plan, struct error *error);
/* Once it has started: all that the plan shows in our own folder. */
bool travel_furnish(struct peer *peer, const struct plan *plan, struct error *error);

/* outbound.c. Before each command: what it lacks of the workspace, but for secrets. */
bool travel_send(struct peer *peer, const struct plan *plan, struct error *error);
/* inbound.c. After each: all of its changes reach the workspace, or none. `is_last` if this peer
 * starts nothing more. */
bool travel_fetch(struct peer *peer, const struct plan *plan, bool is_last, struct error *error);

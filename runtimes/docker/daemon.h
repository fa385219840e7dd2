/* What kind of daemon answers, and whether it can serve this machine's folders. */
#pragma once

#include "policy/plan/plan.h"
#include "runtimes/docker/api.h"

/* Its /info. NULL if its socket is here and it is in a virtual machine, or outside our container.
 */
const struct json *daemon_examine(struct api *api, struct arena *arena,
                                  const struct settings *settings, struct error *error);
/* Rewords the daemon's complaint about a source that only we can see. Says whether it was one. */
bool daemon_explain_unseen(struct error *error);
/* Names each granted socket that gVisor, as it is set up, will not connect to. */
void daemon_warn_of_sockets(struct arena *arena, const struct json *info, const struct plan *plan);

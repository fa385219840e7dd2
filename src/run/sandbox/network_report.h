/* Takes the proxy's reports from its workers to the loop. There each is logged, traced to the call
 * that made the connection, and given to that call, or to event_emit() if none is found. Each gets
 * a line once, however often its client tries. */
#pragma once

#include "base/event.h"
#include "network/trouble.h"
#include "run/sandbox/peer.h"

/* NULL, with errno, on a failure. */
struct network_report *network_report_new(struct peer *peer, const char *workspace);
/* The proxy's trouble_sink. It waits until the line is out, so that the client is still there to be
 * traced, and its command cannot end first. */
void network_report_post(void *context, const struct trouble *report);
void network_report_add_call(struct network_report *reports, uint32_t id, bool has_jobs,
                             struct event_sink events);
void network_report_remove_call(struct network_report *reports, uint32_t id);
void network_report_stop(struct network_report *reports);
/* Once no worker uses it. */
void network_report_free(struct network_report *reports);

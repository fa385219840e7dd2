/* Takes the proxy's reports from its workers to the loop. There each is logged, traced to the call
 * that made the connection, and given to that call, or to event_emit() if none is found. Each gets
 * a line once, however often its client tries. */
#pragma once

#include "base/event.h"
#include "network/trouble.h"
#include "run/sandbox/peer.h"

/* Takes over the two ends of a packet socket. `observer` hears of each report first. */
struct network_report *network_report_new(struct peer *peer, const char *workspace, int ends[2],
                                          trouble_sink *observer, void *context);
/* The context for trouble_post(). */
int *network_report_input(struct network_report *reports);
void network_report_add_call(struct network_report *reports, uint32_t id, bool has_jobs,
                             struct event_sink events);
void network_report_remove_call(struct network_report *reports, uint32_t id);
/* What has had its line gets one again. */
void network_report_forget(struct network_report *reports);
void network_report_stop(struct network_report *reports);
/* Once no worker uses it. */
void network_report_free(struct network_report *reports);

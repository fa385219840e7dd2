/* The host's end of a sandbox's network: the proxy, the host's ports inside, and published ports.
 * The sandbox itself has no route out; each connection comes over the channel. */
#pragma once

#include "base/error.h"
#include "base/event.h"

struct network;
struct network_settings;
struct sandbox;
struct probe;

/* Sets sandbox->network, which stays NULL if the settings ask for none of this. Call
 * network_stop() whatever the result. The other functions take that NULL too. */
bool network_start(struct sandbox *sandbox, const struct probe *probe, struct error *error);
/* For a warm sandbox, whose ports change. Sets sandbox->network if need be; NULL on an error. */
struct network_ports *network_get_ports(struct sandbox *sandbox, struct error *error);
/* Only its two lists of ports count. */
const struct network_settings *network_open_ports(const struct network *network);
/* Around each command in a warm sandbox. `id` is the command's, towards init. Meanwhile `events`
 * hears of its connections. `has_jobs`: earlier commands have left processes. */
void network_begin_call(struct network *network, uint32_t id, bool has_jobs,
                        struct event_sink events);
void network_end_call(struct network *network, uint32_t id);
/* Before each command of an agent, which is to hear of a host though an earlier one has. */
void network_forget_refusals(struct network *network);
/* Frees the published ports for another sandbox. Open connections go on. */
void network_unpublish(struct network *network);
/* As plan_fingerprint_domains(), after what `allow --save` and `revoke` have changed since. */
uint64_t network_domains(const struct network *network, uint64_t at_start);
/* Whether its proxy command or its key process has ended. */
bool network_has_failed(const struct network *network);
/* Delivers what the sandbox has sent already, and so needs the channel. */
void network_stop(struct network *network);

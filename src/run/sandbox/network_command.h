/* QODER_SANDBOX_PROXY_COMMAND, in a sandbox of its own: the network is on there, and nothing of the
 * host's is writable. */
#pragma once

#include "run/sandbox/network_dial.h"
#include "run/sandbox/sandbox.h"

struct network_command *network_command_new(network_dial_joiner *join, void *context);
/* Starts it beside `served`, and turns the loop until it listens. Stop it whatever the result. */
bool network_command_start(struct network_command *command, const struct sandbox *served,
                           const struct probe *probe, struct error *error);
/* For a worker: a new connection to the command, which is the context; or -1. */
int network_command_reach(void *context);
bool network_command_has_ended(const struct network_command *command);
void network_command_stop(struct network_command *command);
/* Once no worker uses it. */
void network_command_free(struct network_command *command);

/* A call's way to the workspace's warm sandbox. */
#pragma once

#include "run/sandbox/peer.h"
#include "run/warm/slot.h"
#include "runtimes/runtime.h"

struct client {
    struct peer peer;
    struct slot slot;
    bool is_answered;
    bool has_host_ports;  /* the sandbox, when it let us in */
    bool must_plan_again; /* the keeper's answer to the last greeting */
    unsigned tries;
    struct sha256_hex guards;             /* of the last greeting */
    const char *residents;                /* the answer to MESSAGE_CENSUS */
    const struct plan_findings *findings; /* the keeper's, or NULL */
    bool failure_is_final;                /* no other backend is to be tried */
};

bool client_open(struct arena *arena, struct loop *loop, const struct settings *settings,
                 struct client *client, struct error *error);
/* Connects to the slot's keeper, if there is one, and gets its findings in the workspace. */
bool client_connect(struct client *client);
/* Once connected: tells the keeper which sandbox the plan needs. */
void client_greet(struct client *client, const struct plan *plan);
/* Waits a while for the keeper's answer. After a greeting, true means that its sandbox is joined.
 */
bool client_await(struct client *client);
/* Starts one, unless another call gets there first. */
bool client_start(struct client *client, const struct runtime *runtime, const struct probe *probe,
                  const struct plan *plan, struct error *error);
/* Once the command is admitted: gives the sandbox the call's ports. */
bool client_join_ports(struct client *client, const struct network_settings *network,
                       struct error *error);
/* Leaves the sandbox running. */
void client_close(struct client *client);

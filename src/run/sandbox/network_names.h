/* For clients that ignore the proxy. An allowed name gets a made-up address on the sandbox's
 * loopback, and an allowed address is routed there. Init listens at each, and the proxy takes its
 * connections for those to the real host. No name is looked up outside for this. */
#pragma once

#include "base/event.h"
#include "network/domain_rules.h"
#include "run/sandbox/peer.h"

struct network_place {
    struct domain host;
    struct address address;
    VECTOR(uint16_t) ports; /* on which init was told to listen */
};

/* With no rules, every name is refused. */
struct network_names {
    struct peer *peer;
    const struct domain_rules *rules;
    bool asks;
    void (*on_refusal)(void *context, const struct domain *target);
    void *context;

    struct arena arena;
    VECTOR(struct network_place) places;
};

/* The single addresses that the settings allow, for struct setup. */
struct strings network_names_addresses(struct arena *arena,
                                       const struct network_settings *settings);
void network_names_start(struct network_names *names, const struct strings *addresses);
/* After the rules have changed. */
void network_names_refresh(struct network_names *names);
/* For the id of a listener. False if it is none of ours. */
bool network_names_find(const struct network_names *names, uint32_t id, struct domain *target);

/* For MESSAGE_LOOKED_UP, MESSAGE_PORT_CLOSED and MESSAGE_UNLISTEN. What is not ours to explain
 * becomes an EVENT_WITHHELD with no text. */
bool network_names_answer(struct network_names *names, struct message *message,
                          struct event_sink events);
bool network_names_explain_port(const struct network_names *names, struct message *message);
void network_names_explain_listener(const struct network_names *names, uint32_t id, int cause);

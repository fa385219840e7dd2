/* The host's ports that a sandbox sees, and its own that the host sees. In a warm sandbox they
 * change from call to call. */
#pragma once

#include "run/sandbox/network_dial.h"
#include "run/sandbox/network_mirror.h"

struct network_ports {
    /* Set before network_ports_open(). */
    struct network_dial *dial;
    struct network_mirror *mirror; /* or NULL */
    bool shares_loopback;          /* the sandbox's is the host's */
    struct network_settings now;   /* its mode; the two lists hold the ports that are open */

    struct arena arena;
    struct publication *publications;
    uint16_t refused; /* a port that init could not listen on */
    int cause;
};

/* Adds those of the settings. A published port that is named again leads to its new place. Turns
 * the loop. */
bool network_ports_open(struct network_ports *ports, const struct network_settings *wanted,
                        struct error *error);
/* The host's port that is seen inside as this one, or 0. */
uint16_t network_ports_host_at(const struct port_pairs *host_ports, uint32_t inside);
/* Open connections go on, here and in the next. */
void network_ports_close_host_port(struct network_ports *ports, uint16_t inside);
void network_ports_unpublish(struct network_ports *ports);
/* The handler of MESSAGE_UNLISTEN. */
channel_handler network_ports_on_not_listening;

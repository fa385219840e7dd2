/* --network localhost: init listens on each port that has a service on the host's loopback, for as
 * long as it has one. Every other port stays the sandbox's own. */
#pragma once

#include "policy/settings/settings.h"
#include "run/sandbox/peer.h"

/* NULL on an error. */
struct network_mirror *
network_mirror_new(struct peer *peer, const struct network_settings *settings, struct error *error);
/* `mirror` may be NULL. */
bool network_mirror_shows(const struct network_mirror *mirror, uint16_t port);
/* The sandbox has a listener of its own there, and keeps the port until the next refresh. */
void network_mirror_yield(struct network_mirror *mirror, uint16_t port);
void network_mirror_refresh(struct network_mirror *mirror);
void network_mirror_free(struct network_mirror *mirror);

/* A port of the host that one call names is lent to the whole sandbox, which has one loopback. It
 * is taken back for a call that does not name it, unless something may still need it: another call
 * that named it, or a process that was started since. */
#pragma once

#include "run/sandbox/network_ports.h"

struct loan;

/* Closes the host's ports that neither `wanted` nor `in_use` has, where it can, and opens the
 * wanted ones and the published. Turns the loop. */
bool loans_settle(struct loan **loans, struct network_ports *ports,
                  const struct network_settings *wanted, const struct port_pairs *in_use,
                  struct error *error);
/* Whether the list has this very pair. */
bool loans_has(const struct port_pairs *list, struct port_pair port);

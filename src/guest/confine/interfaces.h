/* The network interfaces of this namespace. Changing them needs NET_ADMIN. */
#pragma once

#include "base/error.h"
#include "base/text.h"

/* For a new namespace: raises loopback, and may let anyone listen on ports below 1024. */
bool interfaces_prepare_own(bool opens_low_ports, struct error *error);
/* Takes down all but loopback. */
bool interfaces_lower_others(struct error *error);
/* Lets a process with no capability listen on ports below 1024. */
void interfaces_open_low_ports(void);
/* Routes these addresses to the loopback. One that fails stays out of reach. */
void interfaces_add_local(const struct strings *addresses);

/* The network interfaces of this namespace. Changing them needs NET_ADMIN. */
#pragma once

#include "base/error.h"

/* For a new namespace: raises loopback, and may let anyone listen on ports below 1024. */
bool interfaces_prepare_own(bool opens_low_ports, struct error *error);
/* Takes down all but loopback. */
bool interfaces_lower_others(struct error *error);

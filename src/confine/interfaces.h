/* The network interfaces of this namespace. Changing them needs NET_ADMIN. */
#pragma once

#include "util/error.h"

bool interfaces_raise_loopback(struct error *error);
/* Takes down all but loopback. */
bool interfaces_lower_others(struct error *error);

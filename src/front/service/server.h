/* The service's one process. It reads requests, and starts a process for each that passes the
 * login.
 */
#pragma once

#include "front/service/routes.h"

/* `address` is HOST:PORT. Returns only on an error. */
void server_run(struct arena *arena, const struct service *service, const char *address,
                struct error *error);

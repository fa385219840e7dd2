/* Stands between a client, on the standard streams, and a server. Messages pass as they are, but
 * for lists of tools and calls of them. */
#pragma once

#include "front/mcp/mcp_server.h"

/* Prepares and starts the server. Returns the exit status. */
int gateway_run(struct arena *arena, struct mcp_server *server);

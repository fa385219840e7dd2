/* `qodersbx mcp tools`. */
#pragma once

#include "front/mcp/mcp_server.h"

/* Asks the server. With none named, it shows what the workspace's servers last offered. */
bool tool_listing_show(struct arena *arena, struct mcp_server *server, bool accepts, bool as_json,
                       struct error *error);

/* The HTTP headers that repeat parts of a message, from the revision 2026-07-28 on. */
#pragma once

#include "base/map.h"
#include "formats/jsonrpc.h"

struct mcp_headers {
    struct arena arena;
    struct map schemas; /* of the tools that want arguments in headers */
};

/* For each response to tools/list. */
void mcp_headers_learn(struct mcp_headers *headers, const struct jsonrpc *response);
/* Each is "Name: value". */
struct strings mcp_headers_for(struct arena *arena, const struct mcp_headers *headers,
                               const struct jsonrpc *message);

/* Takes the connections of a confined agent's hook, and gives each one answer. Any process in the
 * sandbox can connect, so their number, size and time are bounded. */
#pragma once

#include "run/sandbox/peer.h"

struct hook_server {
    /* Set before hook_server_start(). `answer` returns the hook's exit status. */
    struct peer *peer;
    int (*answer)(void *context, const struct buffer *request, struct buffer *reply);
    void *context;
    int gate; /* gets each connection for an MCP server, with the session; or -1 */
    const char *session;

    struct hook_connection *first;
    size_t held_bytes;
};

void hook_server_start(struct hook_server *server);
/* While the loop is there. */
void hook_server_stop(struct hook_server *server);
/* Once the sandbox has ended: waits for its MCP servers, whose records belong to the session. */
void hook_server_close_gate(struct hook_server *server);

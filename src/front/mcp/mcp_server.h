/* An MCP server as a process of ours: a sandbox's launcher, or the bridge to a remote one. */
#pragma once

#include "front/cli/options.h"
#include "front/mcp/mcp_stream.h"

struct mcp_server {
    /* Set before mcp_server_prepare(): a command or a URL, and perhaps a label. */
    struct invocation invocation;
    const char *url;
    struct strings headers;
    const char *label;

    const char *definitions; /* the path of that file */
    struct mcp_stream stream;
    pid_t process;
    struct watch errors;
    struct buffer last_words;
};

/* Holds it against the policy, and completes its settings. */
bool mcp_server_prepare(struct arena *arena, struct mcp_server *server, struct error *error);
/* Set the stream's listener first. */
bool mcp_server_start(struct arena *arena, struct mcp_server *server, struct loop *loop,
                      struct error *error);
/* Closes its input, and ends it if it stays. Returns its status. */
int mcp_server_stop(struct mcp_server *server);
/* Afterwards: its status, and the end of what it wrote to standard error. */
const char *mcp_server_describe_end(struct arena *arena, const struct mcp_server *server,
                                    int status);

/* Messages, one to a line, on a pair of descriptors. Neither reading nor writing ever waits. */
#pragma once

#include "base/loop.h"
#include "formats/jsonrpc.h"

struct mcp_stream {
    /* Set before mcp_stream_start(). The message and the arena last until `receive` returns. */
    void (*receive)(void *context, struct arena *arena, const struct jsonrpc *message);
    void *context;

    struct buffer outgoing; /* add whole lines to it */
    bool has_ended;         /* nothing more will come */
    bool is_broken;         /* nothing more can be sent */

    struct loop *loop;
    struct watch input;
    struct watch output;
    struct buffer incoming;
    size_t sent;
    bool skips; /* the rest of a line that is too long */
};

/* The descriptors become its own. */
void mcp_stream_start(struct mcp_stream *stream, struct loop *loop, int input, int output);
void mcp_stream_forward(struct mcp_stream *stream, const struct jsonrpc *message);
/* Before each turn of the loop: sends what it can, and says whether to take more in. */
void mcp_stream_prepare(struct mcp_stream *stream, bool reads);
void mcp_stream_close_output(struct mcp_stream *stream);
/* Sends the rest, unless that takes long. */
void mcp_stream_finish(struct mcp_stream *stream);

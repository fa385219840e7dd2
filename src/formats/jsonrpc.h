/* JSON-RPC messages as MCP has them. A message is skimmed, and no tree is built, so that any size
 * and any content can pass. What is accepted means the same to every other reader. */
#pragma once

#include "formats/json.h"

enum {
    JSONRPC_MAX_BYTES = 64 << 20,
    JSONRPC_MOST_VALUES = 500000, /* in a message that is read as a tree after all */

    JSONRPC_NOT_JSON = -32700,
    JSONRPC_BAD_MESSAGE = -32600,
    JSONRPC_UNKNOWN_METHOD = -32601,
    JSONRPC_BAD_PARAMS = -32602,
    JSONRPC_FAILED = -32603,
};

/* A text is NULL where the message has none. */
struct jsonrpc {
    const char *bytes;
    size_t length;
    const char *id; /* as JSON, as is the next */
    const char *cancelled;
    const char *method;
    const char *name; /* params.name, as the next two are named */
    const char *uri;
    const char *meta; /* as JSON */
    const char *revision;
    bool is_error;

    const char *fault; /* if it is set, so is `code`, and `id` is only a guess */
    int code;
};

/* The line has no newline. Other line ends between its tokens become spaces. NULL stands for a line
 * past the limit. */
struct jsonrpc jsonrpc_read(struct arena *arena, char *line, size_t length);
bool jsonrpc_is_same_id(const char *one, const char *other);

/* The result of an MCP tool call that is one text. */
struct json *jsonrpc_tool_result(struct arena *arena, const char *text, bool is_error);

/* Each appends one line. An `id` is JSON, or NULL. */
void jsonrpc_write_request(struct buffer *out, const char *id, const char *method,
                           const struct json *params);
void jsonrpc_write_result(struct buffer *out, const char *id, const struct json *result);
void jsonrpc_write_error(struct buffer *out, const char *id, int code, const char *text);
/* The same with any member beside the id. */
void jsonrpc_write(struct buffer *out, const char *id, const char *key, const struct json *value);

#define JSONRPC_META "io.modelcontextprotocol/"

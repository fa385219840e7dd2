/* `qodersbx mcp serve`: the protocol's side. */
#pragma once

#include "formats/json.h"
#include "front/cli/options.h"

/* The newest first, which alone has no `initialize`. Ends with NULL. */
extern const char *const own_server_revisions[];

/* Our name and version, as a client or a server gives them. */
struct json *own_server_describe(struct arena *arena);
/* On the standard streams, until the input ends. Returns the exit status. */
int own_server_run(struct arena *arena, struct invocation *invocation);

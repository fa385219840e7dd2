/* The tools of `qodersbx mcp serve`. Each call has a process of its own. */
#pragma once

#include "formats/json.h"
#include "front/cli/options.h"

/* The checkpoints on both sides of a command that changed something. */
struct command_trace {
    uint64_t before;
    uint64_t after;
};

struct own_call {
    const struct invocation *invocation;
    const char *tool;
    const struct json *arguments;
    struct command_trace last; /* for undo; zeroed if there is none */
    /* For lines of JSON: {"withheld": {...}}, and at the end {"before": N, "after": N}. */
    int report;
};

/* Their definitions, from config/mcp-tools.json. */
struct json *own_tools_list(struct arena *arena);
/* What is wrong with the call, or NULL. */
const char *own_tools_check(struct arena *arena, const struct own_call *call);
/* In the call's process. Writes to the standard streams, and returns the status. */
int own_tools_run(struct arena *arena, const struct own_call *call);

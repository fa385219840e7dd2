/* What each MCP server's tools were when they were first seen, or last accepted.
 *
 * STATE/workspaces/ID/mcp/HASH.json: {"version": 1, "server": LABEL, "accepted": {NAME: TEXT},
 * "changed": {NAME: TEXT}}, where a TEXT is a definition, as JSON in a string. */
#pragma once

#include "policy/mcp/tool_verdict.h"

struct definitions {
    struct arena *arena;
    const char *path;
    int lock;
    struct json *root;
    bool is_changed;
};

/* `identity` is the server's command or URL. */
const char *definitions_path(struct arena *arena, const struct settings *settings,
                             const char *identity);
struct strings definitions_all_paths(struct arena *arena, const struct settings *settings);
/* Holds the lock until definitions_close(), which is due whatever the result. `label` is for a new
 * file. */
bool definitions_open(struct arena *arena, const char *path, const char *label,
                      struct definitions *definitions, struct error *error);
/* Notes the definition, and judges the tool. */
struct tool_verdict definitions_judge(struct definitions *definitions,
                                      const struct settings *settings, const struct json *tool);
/* The latest definition of each. */
struct json *definitions_list(struct definitions *definitions);
/* The definition that a changed one would replace; else NULL. */
const struct json *definitions_before(struct definitions *definitions, const char *name);
/* False if it had not changed. */
bool definitions_accept(struct definitions *definitions, const char *name);
bool definitions_save(struct definitions *definitions, struct error *error);
void definitions_close(struct definitions *definitions);

#define AUTO_DEFINITIONS __attribute__((cleanup(definitions_close)))

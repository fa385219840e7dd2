/* Whether a tool of an MCP server is offered, by the words of config/mcp-words.txt. */
#pragma once

#include "formats/json.h"
#include "policy/settings/settings.h"

enum tool_kind { TOOL_READS, TOOL_DOUBTFUL, TOOL_WRITES, TOOL_BROWSES, TOOL_GIVES_SECRETS };

struct tool_verdict {
    enum tool_kind kind;
    bool is_offered;
    const char *reason;
    const char *remedy; /* what the user can do about a withheld one, or NULL */
};

/* `tool` is its definition, and has a name. */
struct tool_verdict tool_verdict_of(struct arena *arena, const struct settings *settings,
                                    const struct json *tool);
/* "reads", "doubtful", "writes", "browser" or "secrets". */
const char *tool_verdict_kind_name(enum tool_kind kind);
/* For the model: "this tool is withheld (NAME): REASON; REMEDY". */
const char *tool_verdict_explain(struct arena *arena, const char *name,
                                 const struct tool_verdict *verdict);

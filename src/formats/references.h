/* Variables in the agents' settings for MCP servers: ${NAME}, ${NAME:-DEFAULT}, {env:NAME}, and
 * $NAME as the text's last word. */
#pragma once

#include "base/text.h"

/* With the values of our own environment. `*missing` gets the name of one that has none. */
const char *references_expand(struct arena *arena, const char *text, const char **missing);
/* One word for a shell, which then expands them, and nothing else. */
const char *references_quote(struct arena *arena, const char *text);

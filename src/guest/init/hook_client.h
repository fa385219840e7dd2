/* What a confined agent runs as its hook. It has the agent's rights, and only passes bytes. */
#pragma once

/* Returns the exit status. */
int hook_client_run(void);
/* Stands for the MCP server of that number, on the standard streams. */
int hook_client_relay(const char *server);

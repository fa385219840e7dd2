/* What a confined agent runs as its hook. It has the agent's rights, and only passes bytes. */
#pragma once

/* Returns the exit status. */
int hook_client_run(void);

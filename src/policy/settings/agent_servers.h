/* Takes the MCP servers out of an agent's settings, and leaves in the place of each a program that
 * leads to its gateway on the host. */
#pragma once

#include "formats/toolconf.h"
#include "policy/settings/agent_setup.h"

/* A remote server is taken before the secrets are removed, since the gateway sends them itself. A
 * local one is taken afterwards. */
enum server_place { SERVERS_REMOTE, SERVERS_LOCAL };

void agent_servers_take_json(struct arena *arena, struct json *root, enum server_place place,
                             struct agent_setup *setup);
/* Returns the file's new text. */
const char *agent_servers_take_toml(struct arena *arena, const struct toolconf *root,
                                    enum server_place place, struct agent_setup *setup);

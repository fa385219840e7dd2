/* An agent's settings files, in JSON or TOML, less their secrets. What is left out is named in the
 * set-up's notices. Each function that returns a text returns NULL on an error. */
#pragma once

#include "policy/settings/agent_setup.h"

const char *agent_filter_file(struct arena *arena, const struct preset *preset, const char *path,
                              struct agent_setup *setup, struct error *error);
/* The file's "mcpServers", with those that it has for the project. Empty if there are none. */
const char *agent_filter_servers(struct arena *arena, const char *path, const char *project,
                                 struct agent_setup *setup, struct error *error);
/* Whether the file has this setting, such as "hooksConfig.enabled=false". */
bool agent_filter_sets(const char *path, const char *setting);

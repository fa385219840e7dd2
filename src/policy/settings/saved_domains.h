/* The domains that `qodersbx allow --save` keeps for a workspace, in STATE/workspaces/ID/. */
#pragma once

#include "policy/settings/settings.h"

/* Their origin is the file's path. */
bool saved_domains_read(struct arena *arena, const char *workspace, struct setting_list *domains,
                        struct error *error);
/* Adds or removes the patterns. `changed` gets those for which that made a difference. */
bool saved_domains_change(struct arena *arena, const char *workspace,
                          const struct strings *patterns, bool adds, struct strings *changed,
                          struct error *error);

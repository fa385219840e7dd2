/* Decides how far a sandbox reaches, from the mode, the domains, the ports and who said each. */
#pragma once

#include "settings/layer.h"

/* Whether the mode that was chosen shuts out the domains and ports of a preset named at `rank`. */
bool reach_overrules_preset(const struct layer *merged, enum layer_rank rank);
/* `network` comes with its proxy command set. `preset_domains` open a network that is off, but
 * never narrow one that is full. */
bool reach_decide(struct arena *arena, const struct layer *merged,
                  const struct setting_list *preset_domains, struct network_settings *network,
                  struct error *error);

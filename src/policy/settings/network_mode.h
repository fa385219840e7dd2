/* Decides how far a sandbox reaches, from the mode, the domains, the ports and who said each. */
#pragma once

#include "policy/settings/layer.h"

/* Whether the mode that was chosen shuts out the domains and ports of a preset named at `rank`. */
bool network_mode_overrules_preset(const struct layer *merged, enum layer_rank rank);
/* How many of a list's first items a higher "off" has overruled. */
size_t network_mode_count_overruled(const struct layer *merged, enum key_id id);
/* `network` comes with its proxy command set. `preset_domains` open a network that is off, but
 * never narrow one that is full. */
bool network_mode_decide(struct arena *arena, const struct layer *merged,
                         const struct setting_list *preset_domains,
                         struct network_settings *network, struct error *error);

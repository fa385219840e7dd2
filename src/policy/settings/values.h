/* The keys whose merged values go into the settings as they are. */
#pragma once

#include "policy/settings/layer.h"

void values_copy(struct arena *arena, const struct value *values, struct settings *settings);

/* Which image a sandbox gets. */
#pragma once

#include "settings/settings.h"

/* The named image, else the tag of the trusted project's recipe, else the default's tag. Asks no
 * engine. */
const char *image_reference(struct arena *arena, const struct settings *settings);

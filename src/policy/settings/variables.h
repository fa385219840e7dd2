/* The highest layer: QODER_SANDBOX and the variables beside it. */
#pragma once

#include "policy/settings/layer.h"

#define VARIABLES_PROXY_COMMAND "QODER_SANDBOX_PROXY_COMMAND"

/* Paths in `layer` come back expanded. What has no key goes straight into `settings`. */
bool variables_read(struct arena *arena, struct layer *layer, struct settings *settings,
                    struct error *error);
/* Sets the layer's image from the variable, unless that is blank. */
bool variables_read_image(struct arena *arena, struct layer *layer, const char *name,
                          struct error *error);
/* One line for each flag that loses to a variable. */
void variables_report_overrides(const struct layer *variables, const struct layer *flags);

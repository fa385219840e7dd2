/* Makes a layer's paths absolute and clean, with ~, $NAME and ${NAME} expanded. */
#pragma once

#include "settings/layer.h"

struct expansion {
    const char *base; /* where a relative path starts */
    const char *home;
    bool is_typed; /* a shell has had its turn, so a file of that very name is meant as it is */
    /* Only a variable that names an existing path may expand. Otherwise a project could learn a
     * secret, from the paths that it finds hidden. */
    bool is_untrusted;
};

/* NULL on an error, whose code is EPERM if `is_untrusted` stood in the way. */
const char *expand_path(struct arena *arena, const struct expansion *expansion, const char *text,
                        enum key_type type, struct error *error);
/* An item that needs trust is dropped, and its key added to `left_out`. */
bool expand_layer(struct arena *arena, const struct expansion *expansion, struct layer *layer,
                  struct strings *left_out, struct error *error);

/* Expands $NAME, ${NAME} and ${NAME:-DEFAULT}, and makes paths absolute and clean, with ~ too. */
#pragma once

#include "policy/settings/layer.h"

struct path_expansion {
    const char *base; /* where a relative path starts */
    const char *home;
    bool is_typed; /* a shell has had its turn, so a file of that very name is meant as it is */
    /* Only a variable that names an existing path may expand. Otherwise a project could learn a
     * secret, from the paths that it finds hidden. */
    bool is_untrusted;
    bool refuses_secrets; /* the result is to be shown, and then trusted */
};

/* Leaves ${NAME} or the default in the place of each ${NAME:-DEFAULT}. Reveals no value. */
const char *expand_defaults(struct arena *arena, const char *text);
/* Whether the text starts with $NAME or ${NAME}, and that has a value. */
bool expand_names_set_variable(struct arena *arena, const char *text);
/* For what is no path, after expand_defaults(). NULL on an error. */
const char *expand_text(struct arena *arena, const struct path_expansion *expansion,
                        const char *text, struct error *error);
/* NULL on an error, whose code is EPERM if `is_untrusted` stood in the way. */
const char *expand_path(struct arena *arena, const struct path_expansion *expansion,
                        const char *text, enum key_type type, struct error *error);
/* An item that needs trust is dropped, and its key added to `left_out`. */
bool expand_layer(struct arena *arena, const struct path_expansion *expansion, struct layer *layer,
                  struct strings *left_out, struct error *error);

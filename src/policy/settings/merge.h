/* Puts layers on top of one another, from low to high. */
#pragma once

#include "policy/settings/layer.h"

struct layer *merge_defaults(struct arena *arena);
/* Takes out of an untrusted layer all that would not make `merged` stricter, and adds the keys to
 * `left_out`. */
void merge_restrict(struct arena *arena, const struct layer *merged, struct layer *layer,
                    struct strings *left_out);
void merge_layer(struct arena *arena, struct layer *merged, const struct layer *layer);

/* A model's second opinion on what a command will cost. */
#pragma once

#include "policy/gate/gate.h"

struct opinion {
    bool safe;
    const char *verdict; /* the model's own word */
    const char *reason;
};

/* False if the model cannot be reached or understood. `gap` is as in struct cover. */
bool model_review_ask(struct arena *arena, const struct gate_request *request,
                      const struct verdict *verdict, const char *gap, struct opinion *opinion,
                      struct error *error);

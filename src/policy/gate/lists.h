/* The exact lists, qodersbx.commands.allow and .deny. They can only refuse: a command that is on
 * the first is still judged. */
#pragma once

#include "policy/gate/gate.h"

bool lists_admit(struct arena *arena, const struct gate_request *request,
                 const struct judge_context *context, const struct verdict *verdict,
                 struct error *error);

/* A command, as the parts of the gate see it. */
#pragma once

#include "policy/checker/judge.h"
#include "policy/plan/plan.h"

struct gate_request {
    const struct settings *settings;
    const struct plan *plan;     /* NULL: the sandbox is off, or we are inside one already */
    const struct strings *words; /* empty for a script, and for an interactive shell */
    const char *script;
    bool escalate; /* the command is to run on the host; there is a plan all the same */
};

static inline bool gate_is_for_host(const struct gate_request *request)
{
    return request->escalate || !request->plan;
}

/* lists.c */
bool lists_admit(struct arena *arena, const struct gate_request *request,
                 const struct judge_context *context, const struct verdict *verdict,
                 struct error *error);

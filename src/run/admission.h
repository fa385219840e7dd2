/* The gate before each command: judge it, take a checkpoint, then let it run, ask or refuse. What
 * it decides goes into the audit log. */
#pragma once

#include "policy/gate/gate.h"
#include "workspace/activity.h"
#include "workspace/checkpoint.h"

struct gate_pass {
    struct judge_context context;
    struct verdict verdict;
    struct checkpoint_taken checkpoint; /* no id if none was taken */
    const struct plan *saved;           /* the plan that the checkpoint follows */
    struct json *record;                /* for the audit log */
    struct activity activity;
};

/* Fills `pass` anew, and changes nothing else. */
void admission_judge(struct arena *arena, const struct gate_request *request,
                     struct gate_pass *pass);
/* Acts on a judged pass. False refuses the command: it must not run. */
bool admission_decide(struct arena *arena, const struct gate_request *request,
                      struct gate_pass *pass, struct error *error);
/* Once for each admitted command, when it has ended or its sandbox has failed to start. */
void admission_finish(struct arena *arena, const struct gate_request *request,
                      const struct gate_pass *pass, int status);

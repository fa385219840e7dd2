/* The gate before each command: judge it, take a checkpoint, then let it run, ask or refuse. */
#pragma once

#include "formats/json.h"
#include "policy/gate/exposure.h"
#include "policy/gate/model_review.h"
#include "policy/gate/rule_match.h"
#include "run/run.h"
#include "workspace/activity.h"
#include "workspace/checkpoint.h"

struct admission {
    /* Set first. */
    struct arena *arena;
    const struct run_request *request;
    bool is_in_agent; /* a confined agent runs the command itself, and hears what is said of it */

    const struct settings *settings;
    struct gate_request command;
    enum root_kind root; /* of the plan that it was judged with */
    struct judge_context context;
    struct verdict verdict;
    bool dangerous;
    struct rule_matches rules;
    enum rule_action action; /* the strictest of theirs */
    struct exposure exposure;
    struct strings targets; /* what the command deletes, overwrites or moves in the workspace */
    const char *saving;     /* the checkpoint's reason; NULL if none is due */
    struct opinion opinion; /* no verdict if there was no review */
    bool is_admitted;
    bool wants_yes;                     /* it was refused only since there is nobody to ask */
    struct checkpoint_taken checkpoint; /* no id if none was taken */
    const struct plan *saved;           /* the plan that the checkpoint follows */
    struct json *facts;
    struct activity activity;
};

/* Starts anew, and has no effect outside `gate`. `plan` is as in struct gate_request. */
void admission_judge(struct admission *gate, const struct plan *plan);
/* Acts on the judgement. False refuses the command: it must not run. */
bool admission_decide(struct admission *gate, struct error *error);
/* For the record of a command that the managed policy refuses before it is judged. */
void admission_refuse(struct admission *gate, const struct error *error);
/* Both. After a fallback they are repeated only if the command expands in another environment. */
bool admission_pass(struct admission *gate, const struct plan *plan, struct error *error);
/* The command and what was decided, for an event. Empty before a judgement. */
struct json *admission_facts(struct admission *gate);
/* When the run is over, however far it came. A whole session's facts get the files that changed. */
void admission_finish(struct admission *gate, bool ends_session);

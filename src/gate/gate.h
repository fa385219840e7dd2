/* The gate before each command: judge it, take a checkpoint, then let it run, ask or refuse. What
 * it decides goes into the audit log. */
#pragma once

#include "checkpoint/activity.h"
#include "checkpoint/checkpoint.h"
#include "judge/judge.h"

struct gate_request {
    const struct settings *settings;
    const struct plan *plan;     /* NULL: the sandbox is off, or we are inside one already */
    const struct strings *words; /* empty for a script, and for an interactive shell */
    const char *script;
    bool yes;
    bool escalate; /* the command is to run on the host; there is a plan all the same */
    /* Why `--checkpoint auto` takes one whatever the command is: "agent", "warm sandbox"; or NULL.
     * The gate itself knows of terminals, unattended runs and destructive commands. */
    const char *checkpoint_reason;
};

struct gate_pass {
    struct judge_context context;
    struct verdict verdict;
    struct checkpoint_taken checkpoint; /* no id if none was taken */
    const struct plan *saved;           /* the plan that the checkpoint follows */
    struct json *record;                /* for the audit log */
    struct activity activity;
};

static inline bool gate_is_for_host(const struct gate_request *request)
{
    return request->escalate || !request->plan;
}

/* Fills `pass` anew, and changes nothing else. */
void gate_judge(struct arena *arena, const struct gate_request *request, struct gate_pass *pass);
/* Acts on a judged pass. False refuses the command: it must not run. */
bool gate_admit(struct arena *arena, const struct gate_request *request, struct gate_pass *pass,
                struct error *error);
/* Once for each admitted command, when it has ended or its sandbox has failed to start. */
void gate_finish(struct arena *arena, const struct gate_request *request,
                 const struct gate_pass *pass, int status);

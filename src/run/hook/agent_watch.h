/* The host's side of a confined agent's hook. Before each tool it brings the guards up to date, and
 * judges, saves and logs as for a command of its own; afterwards it tells the model what was
 * withheld. The agent may lie to it, or never call: it can refuse and record, and grants nothing.
 */
#pragma once

#include "run/audit/usage.h"
#include "run/hook/hook_server.h"
#include "run/run.h"
#include "run/warm/fit.h"
#include "run/withheld/withheld.h"

struct agent_watch {
    /* Set before agent_watch_start(); all are the run's. */
    const struct run_request *request;
    const struct plan *plan; /* the first */
    struct sandbox *sandbox;
    const char *session;
    struct usage *usage;
    struct withheld *withheld;

    struct hook_server server;
    struct fit fit;
    struct live_scan *scanner; /* NULL unless it was started */
    struct open_command *open; /* those that were not seen to end, newest first */
    bool was_called;
    /* What the model has yet to hear. */
    struct arena arena;
    struct tally tally;
    struct strings lines;
};

/* Straight after sandbox_start(). */
void agent_watch_start(struct arena *arena, struct agent_watch *watch);
/* Takes an EVENT_WITHHELD that has its text. */
void agent_watch_note(struct agent_watch *watch, const struct event *event);
/* Before sandbox_stop(), and after it. The second stands for plan_review(). */
void agent_watch_stop(struct agent_watch *watch);
void agent_watch_review(struct agent_watch *watch);
/* Frees the sandbox's latest plan too. Harmless on one that was never started. */
void agent_watch_free(struct agent_watch *watch);

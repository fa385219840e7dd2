/* A running sandbox, from the host's side. */
#pragma once

#include "base/event.h"
#include "run/sandbox/hidden_reads.h"
#include "run/sandbox/monitor.h"
#include "run/sandbox/network_names.h"
#include "runtimes/runtime.h"

struct sandbox {
    struct peer peer;
    const struct runtime *runtime;
    struct instance instance;
    struct network *network;
    struct network_names names;
    /* Where requests are inspected. The network takes them over. */
    struct key_process *keys;
    int reports[2];
    struct monitor monitor;
    struct hidden_reads hidden_reads;
    int ledger; /* claims that of a sandbox on another machine, or is -1 */
    bool ready;
    struct watch errors;
    struct timer heartbeat;
    unsigned missed_beats;
};

/* Prepares the plan, starts the runtime and turns the loop until init is ready. Leaves nothing on
 * failure; sandbox->instance.failure_is_final then says whether another backend may be tried. */
bool sandbox_start(struct arena *arena, struct loop *loop, const struct runtime *runtime,
                   const struct probe *probe, const struct plan *plan, struct sandbox *sandbox,
                   struct error *error);
/* Its first step, and that for a later plan. `guarded->plan` is the plan to mount. */
bool sandbox_prepare(struct arena *arena, struct sandbox *sandbox, const struct plan *plan,
                     struct guarded *guarded, struct error *error);
void sandbox_stop(struct sandbox *sandbox);
/* The ENFORCES_ bits of the limits that were hit since this was last asked. */
unsigned sandbox_limits_hit(struct sandbox *sandbox);
/* Whether it is whole, with every guard in place, and a fresh sandbox would get the same image and
 * engine. */
bool sandbox_is_current(struct sandbox *sandbox);
/* For MESSAGE_LOOKED_UP. A name that is refused goes to the sink. */
bool sandbox_answer_lookup(struct sandbox *sandbox, struct message *message,
                           struct event_sink events);

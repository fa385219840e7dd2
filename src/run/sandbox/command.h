/* Runs one command in a sandbox as if it ran here: streams, terminal, signals and job control. */
#pragma once

#include "policy/plan/plan.h"
#include "protocol/spawn.h"
#include "run/sandbox/peer.h"
#include "run/withheld/withheld.h"

struct command_end {
    struct outcome outcome;
    bool by_keyboard; /* Ctrl-C was typed, which our own process group has not heard of */
};

/* The spawn's part that follows from the plan, the peer and this process. */
struct spawn command_describe(struct arena *arena, const struct plan *plan,
                              const struct peer *peer);
/* Turns the peer's loop until the command has ended and its output is out. */
bool command_run(struct peer *peer, const int streams[3], struct spawn *spawn,
                 struct withheld *withheld, struct command_end *end, struct error *error);
/* Starts a sandbox's only command, with no input, and watches both its outputs through one pipe.
 * The caller takes its messages. */
bool command_start_watched(struct peer *peer, struct spawn *spawn, struct watch *output,
                           struct error *error);

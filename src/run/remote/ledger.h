/* What a sandbox on another machine has of the workspace. It is kept as a task's base is, in a
 * folder among the tasks that is named after the sandbox, and goes with it. */
#pragma once

#include "workspace/task/task_base.h"

struct ledger {
    struct arena arena;
    struct task place;
    int lock;
    struct task_base base;    /* each file with its status here when it was sent */
    unsigned long generation; /* of the courier's memory that agrees with it; 0 at first */
};

/* By the sandbox's owner, who keeps the descriptor. Removes those whose owners were killed. */
int ledger_create(const struct plan *plan, const char *sandbox, struct error *error);
void ledger_remove(const struct plan *plan, const char *sandbox);

/* Waits for its turn. ledger_close() is due whatever the result. */
bool ledger_open(const struct plan *plan, const char *sandbox, struct ledger *ledger,
                 struct error *error);
/* With the listing as it is now. `advances` if the courier has written a new generation. */
bool ledger_save(struct ledger *ledger, bool advances, struct error *error);
/* The courier's arguments. */
struct strings ledger_words(struct ledger *ledger, const struct plan *plan, const char *verb);
void ledger_close(struct ledger *ledger);

#define AUTO_LEDGER __attribute__((cleanup(ledger_close)))

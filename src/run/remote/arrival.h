/* What has come back from another machine, unpacked beside the ledger as a task's files are. */
#pragma once

#include "run/remote/ledger.h"

struct arrival {
    struct ledger ledger;
    const struct plan *plan;
    struct task stage;
    /* Each path that is news, in order. A removed one has the mode 0, and one that was not unpacked
     * is marked as secret. */
    struct listing paths;
};

/* Brings it into the workspace, or else keeps it as a task. */
bool arrival_bring_in(struct arrival *arrival, const char *sandbox, struct error *error);

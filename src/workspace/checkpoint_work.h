/* What each piece of checkpoint work has at hand: the workspace, its store and its plan. */
#pragma once

#include "policy/plan/plan.h"
#include "workspace/safe_path.h"
#include "workspace/store.h"
#include "workspace/targets.h"

struct checkpoint_work {
    const struct plan *plan;
    struct store store;
    struct safe_path reach;
    struct targets targets; /* of the command that a checkpoint is being taken for */
    bool saves_large;       /* those are saved though they are over the limit for a file */
    uint64_t started_ms;
    int archive; /* the one last read */
    uint64_t archive_number;
    char *pieces[2]; /* CHECKSUM_PIECE bytes each */
};

/* NULL on an error. */
struct checkpoint_work *checkpoint_work_open(const struct plan *plan, enum store_access access,
                                             struct error *error);
void checkpoint_work_close(struct checkpoint_work **site);
/* For when more of the workspace has come into view, and with it perhaps more secrets. */
bool checkpoint_work_plan_again(struct checkpoint_work *site, struct error *error);
/* Shows progress, once the work has taken long enough to notice. */
void checkpoint_work_progress(const struct checkpoint_work *site, const char *label, uint64_t done,
                              uint64_t total);

#define AUTO_CHECKPOINT_WORK __attribute__((cleanup(checkpoint_work_close)))

/* What each piece of checkpoint work has at hand: the workspace, its store and its plan. */
#pragma once

#include "base/checksum.h"
#include "policy/plan/plan.h"
#include "workspace/safe_path.h"
#include "workspace/store.h"
#include "workspace/targets.h"

struct checkpoint_work {
    const struct plan *plan;
    struct workspace workspace;
    struct store store;
    struct manifest newest; /* when it was opened; has the number 0 if there is none to build on */
    struct safe_path files;
    struct targets targets; /* of the command that a checkpoint is being taken for */
    bool saves_large;       /* those are saved though they are over the limit for a file */
    uint64_t started_ms;
    int archive; /* the one last read */
    uint64_t archive_number;
    char pieces[2][CHECKSUM_PIECE];
};

/* NULL on an error. */
struct checkpoint_work *checkpoint_work_open(const struct plan *plan, enum store_access access,
                                             struct error *error);
void checkpoint_work_close(struct checkpoint_work **work);
/* store_load(), which does not read the newest again. */
bool checkpoint_work_load(struct arena *arena, const struct checkpoint_work *work, uint64_t number,
                          struct manifest *manifest, struct error *error);
/* For when more of the workspace has come into view, and with it perhaps more secrets. */
bool checkpoint_work_plan_again(struct checkpoint_work *work, struct error *error);
/* Shows progress, once the work has taken long enough to notice. */
void checkpoint_work_progress(const struct checkpoint_work *work, const char *label, uint64_t done,
                              uint64_t total);

#define AUTO_CHECKPOINT_WORK __attribute__((cleanup(checkpoint_work_close)))

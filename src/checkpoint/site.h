/* What each piece of checkpoint work has at hand: the workspace, its store and its plan. */
#pragma once

#include "checkpoint/reach.h"
#include "checkpoint/store.h"
#include "checkpoint/targets.h"
#include "plan/plan.h"

struct site {
    const struct plan *plan;
    struct store store;
    struct reach reach;
    struct targets targets; /* of the command that a checkpoint is being taken for */
    bool saves_large;       /* those are saved though they are over the limit for a file */
    uint64_t started_ms;
    int archive; /* the one last read */
    uint64_t archive_number;
    char *pieces[2]; /* CHECKSUM_PIECE bytes each */
};

/* NULL on an error. */
struct site *site_open(const struct plan *plan, enum store_access access, struct error *error);
void site_close(struct site **site);
/* For when more of the workspace has come into view, and with it perhaps more secrets. */
bool site_plan_again(struct site *site, struct error *error);
/* Shows progress, once the work has taken long enough to notice. */
void site_progress(const struct site *site, const char *label, uint64_t done, uint64_t total);

#define AUTO_SITE __attribute__((cleanup(site_close)))

#include "workspace/checkpoint_work.h"

#include "base/checksum.h"
#include "base/clock.h"
#include "base/event.h"
#include "workspace/moved.h"

#include <stdlib.h>

enum { NOTICEABLE_MS = 300 };

struct checkpoint_work *checkpoint_work_open(const struct plan *plan, enum store_access access,
                                             struct error *error)
{
    const char *workspace = plan->settings->workspace.files;
    struct checkpoint_work *site = memory_new(sizeof *site);
    *site = (struct checkpoint_work){
        .plan = plan, .store.folder = -1, .started_ms = clock_ms(), .archive = -1};
    for (size_t i = 0; i < COUNT_OF(site->pieces); i++)
        site->pieces[i] = memory_resize(NULL, CHECKSUM_PIECE);
    moved_follow(workspace);
    if (!safe_path_start(&site->reach, workspace))
        error_errno(error, "cannot open the workspace %s", workspace);
    else if (store_open(&site->store, workspace, access, error))
        return site;
    checkpoint_work_close(&site);
    return NULL;
}

void checkpoint_work_close(struct checkpoint_work **site)
{
    if (!*site)
        return;
    event_progress_end();
    store_close(&(*site)->store);
    safe_path_end(&(*site)->reach);
    fd_close(&(*site)->archive);
    for (size_t i = 0; i < COUNT_OF((*site)->pieces); i++)
        free((*site)->pieces[i]);
    free(*site);
    *site = NULL;
}

bool checkpoint_work_plan_again(struct checkpoint_work *site, struct error *error)
{
    struct arena *arena = &site->store.arena;
    struct plan *plan = arena_alloc(arena, sizeof *plan);
    if (!plan_build(arena, site->plan->settings, &site->plan->target, plan, error))
        return false;
    site->plan = plan;
    return true;
}

void checkpoint_work_progress(const struct checkpoint_work *site, const char *label, uint64_t done,
                              uint64_t total)
{
    if (clock_ms() - site->started_ms >= NOTICEABLE_MS)
        event_progress(label, done, total);
}

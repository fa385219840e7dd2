#include "checkpoint/site.h"

#include "checkpoint/checksum.h"
#include "checkpoint/moved.h"
#include "util/clock.h"
#include "util/say.h"

#include <stdlib.h>

enum { NOTICEABLE_MS = 300 };

struct site *site_open(const struct plan *plan, enum store_access access, struct error *error)
{
    const char *workspace = plan->settings->workspace;
    struct site *site = memory_new(sizeof *site);
    *site =
        (struct site){.plan = plan, .store.folder = -1, .started_ms = clock_ms(), .archive = -1};
    for (size_t i = 0; i < COUNT_OF(site->pieces); i++)
        site->pieces[i] = memory_resize(NULL, CHECKSUM_PIECE);
    moved_follow(workspace);
    if (!reach_start(&site->reach, workspace))
        error_errno(error, "cannot open the workspace %s", workspace);
    else if (store_open(&site->store, workspace, access, error))
        return site;
    site_close(&site);
    return NULL;
}

void site_close(struct site **site)
{
    if (!*site)
        return;
    say_progress_end();
    store_close(&(*site)->store);
    reach_end(&(*site)->reach);
    fd_close(&(*site)->archive);
    for (size_t i = 0; i < COUNT_OF((*site)->pieces); i++)
        free((*site)->pieces[i]);
    free(*site);
    *site = NULL;
}

bool site_plan_again(struct site *site, struct error *error)
{
    struct arena *arena = &site->store.arena;
    struct plan *plan = arena_alloc(arena, sizeof *plan);
    if (!plan_build(arena, site->plan->settings, &site->plan->target, plan, error))
        return false;
    site->plan = plan;
    return true;
}

void site_progress(const struct site *site, const char *label, uint64_t done, uint64_t total)
{
    if (clock_ms() - site->started_ms >= NOTICEABLE_MS)
        say_progress(label, done, total);
}

#include "workspace/checkpoint_work.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/file.h"
#include "workspace/moved.h"
#include "workspace/restore.h"

#include <fcntl.h>
#include <stdlib.h>

enum { NOTICEABLE_MS = 300 };

/* A damaged one must not keep the next from being taken. One of a later release must. */
static bool load_newest(struct checkpoint_work *work, struct error *error)
{
    uint64_t number = store_newest(&work->store);
    if (!number || store_load(&work->store.arena, &work->store, number, &work->newest, error))
        return true;
    work->newest = (struct manifest){0};
    if (error->code == ENOTSUP)
        return false;
    event_warning("%s", error->text);
    return true;
}

struct checkpoint_work *checkpoint_work_open(const struct plan *plan, enum store_access access,
                                             struct error *error)
{
    struct checkpoint_work *work = memory_new(sizeof *work);
    work->plan = plan;
    work->workspace = plan->settings->workspace;
    work->started_ms = clock_ms();
    work->store.folder = work->archive = -1;
    moved_follow(work->workspace.files);
    work->files =
        safe_path_start(file_open_no_links(AT_FDCWD, work->workspace.files, O_PATH | O_DIRECTORY));
    if (work->files.root < 0)
        error_errno(error, "cannot open the workspace %s", work->workspace.files);
    else if (restore_finish_killed(work->workspace.files, error) &&
             store_open(&work->store, work->workspace.files, access, error) &&
             load_newest(work, error))
        return work;
    checkpoint_work_close(&work);
    return NULL;
}

void checkpoint_work_close(struct checkpoint_work **work)
{
    if (!*work)
        return;
    event_progress_end();
    store_close(&(*work)->store);
    safe_path_end(&(*work)->files);
    fd_close(&(*work)->archive);
    fd_close(&(*work)->files.root);
    free(*work);
    *work = NULL;
}

bool checkpoint_work_load(struct arena *arena, const struct checkpoint_work *work, uint64_t number,
                          struct manifest *manifest, struct error *error)
{
    *manifest = work->newest;
    return number == manifest->number || store_load(arena, &work->store, number, manifest, error);
}

bool checkpoint_work_plan_again(struct checkpoint_work *work, struct error *error)
{
    struct arena *arena = &work->store.arena;
    struct plan *plan = arena_alloc(arena, sizeof *plan);
    if (!plan_build(arena, work->plan->settings, &work->plan->target, plan, error))
        return false;
    work->plan = plan;
    return true;
}

void checkpoint_work_progress(const struct checkpoint_work *work, const char *label, uint64_t done,
                              uint64_t total)
{
    if (clock_ms() - work->started_ms >= NOTICEABLE_MS)
        event_progress(label, done, total);
}

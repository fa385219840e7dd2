#include "workspace/tracked.h"

#include "base/path.h"
#include "formats/gitrepo.h"

#include <pthread.h>
#include <string.h>

struct tracked {
    const char *workspace;
    const char *folder;
    pthread_mutex_t mutex;
    bool is_read;
    bool is_damaged;
    const char *top; /* NULL: there is no checkout */
    struct strings paths;
};

struct tracked *tracked_new(struct arena *arena, const char *workspace, const char *folder)
{
    struct tracked *tracked = arena_alloc(arena, sizeof *tracked);
    *tracked = (struct tracked){
        .workspace = workspace, .folder = folder, .mutex = PTHREAD_MUTEX_INITIALIZER};
    return tracked;
}

static void read_index(struct arena *arena, struct tracked *tracked)
{
    const char *folder = path_clean(arena, path_join(arena, tracked->workspace, tracked->folder));
    struct gitrepo repo;
    tracked->is_read = true;
    if (!gitrepo_open(arena, folder, &repo) && !gitrepo_find(arena, folder, &repo))
        return;
    const char *part = path_below(tracked->workspace, repo.top);
    tracked->top = repo.top;
    tracked->is_damaged = !gitrepo_list_tracked(arena, &repo, part ? part : "", &tracked->paths);
}

/* The first that does not come before `path`, or "". */
static const char *seek(const struct strings *paths, const char *path)
{
    size_t low = 0;
    for (size_t high = paths->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(paths->items[middle], path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < paths->count ? paths->items[low] : "";
}

bool tracked_holds(struct arena *arena, struct tracked *tracked, const char *path)
{
    pthread_mutex_lock(&tracked->mutex);
    if (!tracked->is_read)
        read_index(arena, tracked);
    pthread_mutex_unlock(&tracked->mutex);
    if (tracked->is_damaged || !tracked->paths.count)
        return tracked->is_damaged;
    AUTO_ARENA struct arena scratch = {0};
    const char *name = path_below(path_join(&scratch, tracked->workspace, path), tracked->top);
    if (!name)
        return true;
    const char *folder = arena_format(&scratch, "%s/", name);
    return text_equal(seek(&tracked->paths, name), name) ||
           text_starts_with(seek(&tracked->paths, folder), folder);
}

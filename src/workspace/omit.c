#include "workspace/omit.h"

#include "base/path.h"
#include "base/stalled.h"
#include "base/state.h"
#include "policy/plan/walk.h"
#include "workspace/tracked.h"

#include <stdlib.h>
#include <string.h>

struct omit_rules omit_rules(struct arena *arena, const struct checkpoint_work *work,
                             const struct listing *compared)
{
    struct omit_rules rules = {.work = work, .compared = compared};
    const char *state = path_below(state_folder(arena), work->workspace.files);
    if (state)
        map_add(arena, &rules.hidden, state);
    EACH (mount, &work->plan->mounts) {
        const char *path = path_below(mount->path, work->workspace.inside);
        if (!path || mount->access == ACCESS_READ_WRITE)
            continue;
        if (listing_in_vcs(path_name(path)))
            map_add(arena, &rules.vcs, path);
        else if (mount->access == ACCESS_HIDDEN || mount->content)
            map_add(arena, &rules.hidden, path);
    }
    struct stalled_mounts stalled = stalled_under(arena, work->workspace.files);
    EACH (mount, &stalled)
        map_add(arena, &rules.stalled, path_below(mount->path, work->workspace.files));
    return rules;
}

static const struct item *saved_in(const struct listing *listing, const char *path)
{
    const struct item *item = listing_find(listing, path);
    return item && !item->omission ? item : NULL;
}

/* Whether it is saved there as anything but an empty folder. */
static bool has_work(const struct listing *listing, const char *path)
{
    const struct item *item = saved_in(listing, path);
    size_t next = listing_seek(listing, path) + 1;
    return item && (!S_ISDIR(item->mode) ||
                    (next < listing->count && listing_is_under(listing->items[next]->path, path)));
}

void omit_enter(struct arena *arena, const struct omit_rules *rules, int fd,
                const struct item *folder, const struct strings *names,
                struct omit_context *context)
{
    if (!context->tracked || strings_contain(names, ".git"))
        context->tracked = tracked_new(arena, rules->work->workspace.files, folder->path);
    installed_enter(arena, fd, folder->path, names, &context->installed);
}

/* Looking through every package would cost too much. One is entered if it held work before, or if
 * a command is about to destroy it. What is newer than its record there is the user's. */
static bool is_generated(struct arena *arena, const struct omit_rules *rules,
                         const struct item *item, const struct omit_context *context)
{
    int64_t time_ns = context->installed.time_ns;
    bool is_dated = time_ns != PACKAGES_ANY_TIME;
    if (!time_ns || listing_in_vcs(item->path) || has_work(rules->compared, item->path))
        return false;
    /* Saved files do not become generated because a marker has appeared. */
    if ((S_ISDIR(item->mode) || !is_dated) && has_work(&rules->work->newest.listing, item->path))
        return false;
    if (is_dated && (S_ISDIR(item->mode) ? targets_affect(&rules->work->targets, item->path)
                                         : item->mtime_ns > time_ns))
        return false;
    return !tracked_holds(arena, context->tracked, item->path);
}

bool omit_whole_folder(const struct omit_rules *rules, const struct item *folder,
                       const struct omit_context *context, bool is_empty)
{
    const struct installed *installed = &context->installed;
    return installed->among_tools && *folder->path && !listing_in_vcs(folder->path) &&
           (!is_empty || installed->time_ns || installed_may_be_empty(folder->path)) &&
           !has_work(rules->compared, folder->path);
}

static enum omission of_folder(const struct omit_rules *rules, const struct item *item)
{
    size_t depth = 1;
    for (const char *at = item->path; (at = strchr(at, '/')); at++)
        depth++;
    bool too_deep = strlen(item->path) >= LISTING_MAX_PATH ||
                    (depth > LISTING_MAX_DEPTH && !saved_in(rules->compared, item->path));
    return too_deep ? OMIT_TOO_DEEP : OMIT_NOTHING;
}

static enum omission of_file(const struct omit_rules *rules, int parent, const struct item *item)
{
    uint64_t limit = rules->work->plan->settings->checkpoint.max_file_bytes;
    if (limit && listing_held(item) > limit) {
        const struct item *saved = saved_in(rules->compared, item->path);
        bool is_target =
            rules->work->saves_large && targets_affect(&rules->work->targets, item->path);
        if (!is_target && (!saved || listing_held(item) > listing_held(saved)))
            return OMIT_TOO_LARGE;
    }
    /* Another's file that we cannot read shows when it is opened. */
    bool readable =
        (item->mode & S_IRUSR) || faccessat(parent, path_name(item->path), R_OK, 0) == 0;
    return readable ? OMIT_NOTHING : OMIT_UNREADABLE;
}

void omit_item(struct arena *arena, const struct omit_rules *rules, int parent, struct item *item,
               struct omit_context *context)
{
    context->installed = installed_look_up(&context->installed, parent, item);
    bool hidden = map_get(&rules->hidden, item->path);
    item->secret |= hidden;
    /* The plan hides what lies too deep to be searched. That is work too, and can be saved. */
    bool too_deep = S_ISDIR(item->mode) && strlen(item->path) >= WALK_MAX_PATH;
    bool guarded = hidden ? !too_deep : map_get(&rules->vcs, item->path) != NULL;
    /* The plan hides a folder that it cannot search. That is work all the same. */
    if (hidden && S_ISDIR(item->mode) &&
        faccessat(parent, path_name(item->path), R_OK | X_OK, 0) < 0)
        item->omission = OMIT_UNREADABLE;
    else if (guarded && !saved_in(rules->compared, item->path))
        item->omission = hidden ? OMIT_HIDDEN : OMIT_VCS;
    else if (is_generated(arena, rules, item, context))
        item->omission = OMIT_GENERATED;
    else if (S_ISDIR(item->mode))
        item->omission = of_folder(rules, item);
    else if (S_ISREG(item->mode))
        item->omission = of_file(rules, parent, item);
    else if (!S_ISLNK(item->mode) && !S_ISFIFO(item->mode))
        item->omission = OMIT_SPECIAL;
}

static int largest_first(const void *a, const void *b)
{
    uint64_t first = listing_held(*(struct item *const *)a);
    uint64_t second = listing_held(*(struct item *const *)b);
    return first == second ? listing_order_items(b, a) : first < second ? 1 : -1;
}

void omit_over_total(const struct omit_rules *rules, const struct listing *listing)
{
    uint64_t limit = rules->work->plan->settings->checkpoint.max_total_bytes;
    unsigned __int128 total = 0; /* a file system can claim any sizes */
    EACH (item, listing)
        total += listing_has_content(*item) ? listing_held(*item) : 0;
    if (!limit || total <= limit)
        return;
    AUTO_ARENA struct arena arena = {0};
    size_t size = listing->count * sizeof(struct item *);
    struct item **by_size = memcpy(arena_alloc(&arena, size), listing->items, size);
    qsort(by_size, listing->count, sizeof(struct item *), largest_first);
    for (size_t i = 0; i < listing->count && total > limit; i++) {
        struct item *item = by_size[i];
        if (!listing_has_content(item))
            continue;
        total -= listing_held(item);
        if (listing_held(item) && !saved_in(rules->compared, item->path))
            item->omission = OMIT_OVER_TOTAL;
    }
}

bool omit_is_a_loss(const struct item *item)
{
    return item->omission >= OMIT_TOO_LARGE && item->omission != OMIT_DEAD_MOUNT;
}

bool omit_has_changed(const struct item *saved, const struct item *present)
{
    if (!present || (saved->mode & S_IFMT) != (present->mode & S_IFMT))
        return true;
    /* Only files have these, and not in format 1. */
    return saved->inode && (saved->size != present->size || saved->mtime_ns != present->mtime_ns);
}

const char *omit_explain(const struct item *item)
{
    if (item->omission == OMIT_GENERATED && !S_ISDIR(item->mode))
        return "is a generated file";
    static const char *const texts[OMIT_LAST + 1] = {
        [OMIT_HIDDEN] = "is hidden from commands",
        [OMIT_VCS] = "is version control's, and commands cannot change it",
        [OMIT_GENERATED] = "is a generated folder",
        [OMIT_SPECIAL] = "is a socket or a device",
        [OMIT_TOO_LARGE] = "is larger than qodersbx.checkpointLimits.fileSize",
        [OMIT_OVER_TOTAL] = "does not fit in qodersbx.checkpointLimits.totalSize",
        [OMIT_UNREADABLE] = "cannot be read",
        [OMIT_TOO_DEEP] = "lies over 1,024 folders deep, or has a path of over 16 KiB",
        [OMIT_NO_SPACE] = "did not fit on the disk",
        [OMIT_DEAD_MOUNT] = "is a mount that is disconnected or does not answer",
    };
    return texts[item->omission];
}

#include "workspace/task/task_merge.h"

#include "base/checksum.h"
#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "workspace/attributes.h"
#include "workspace/content.h"
#include "workspace/task/file_tree.h"
#include "workspace/task/text_merge.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static void add_conflict(struct task_merge *merge, const char *path, const char *cause)
{
    PUSH(merge->changes->arena, &merge->conflicts, (struct setting){path, cause});
}

static bool have_same_bytes(int one, int other)
{
    static char pieces[2][CHECKSUM_PIECE];
    for (uint64_t at = 0; one >= 0 && other >= 0; at += CHECKSUM_PIECE) {
        ssize_t length = content_read_at(one, pieces[0], CHECKSUM_PIECE, at);
        if (length < 0 || content_read_at(other, pieces[1], CHECKSUM_PIECE, at) != length ||
            memcmp(pieces[0], pieces[1], (size_t)length) != 0)
            break;
        if (length < CHECKSUM_PIECE)
            return true;
    }
    return false;
}

static bool agree(struct task_merge *merge, const struct item *ours, const struct item *theirs)
{
    if (!ours || !theirs || (ours->mode & S_IFMT) != (theirs->mode & S_IFMT))
        return !ours && !theirs;
    if (!S_ISREG(ours->mode))
        return text_equal(ours->target, theirs->target);
    AUTO_CLOSE int one = file_tree_open(&merge->project, ours->path);
    AUTO_CLOSE int other = task_changes_open(merge->changes, theirs);
    return ours->size == theirs->size && !((ours->mode ^ theirs->mode) & S_IXUSR) &&
           have_same_bytes(one, other);
}

/* A file that is replaced keeps its owners and attributes. */
static struct change *add_step(struct task_merge *merge, const struct item *theirs,
                               const struct item *ours)
{
    struct arena *arena = merge->changes->arena;
    struct item *wanted = theirs ? arena_alloc(arena, sizeof *wanted) : NULL;
    if (wanted) {
        bool replaces = ours && S_ISREG(ours->mode) && S_ISREG(theirs->mode);
        *wanted = *theirs;
        wanted->mode &= S_IFMT | ACCESSPERMS;
        wanted->uid = replaces ? ours->uid : (uid_t)-1;
        wanted->gid = replaces ? ours->gid : (gid_t)-1;
        if (replaces)
            attributes_read(arena, safe_path_parent(&merge->project, ours->path),
                            path_name(ours->path), wanted);
    }
    PUSH(arena, &merge->steps,
         (struct change){wanted, ours, .keeps_time = wanted && wanted->size > TASK_BASE_MOST_KEPT});
    map_put(arena, &merge->by_path, (theirs ?: ours)->path, wanted ?: (void *)&merge->steps);
    return &merge->steps.items[merge->steps.count - 1];
}

static bool is_removed(const struct task_merge *merge, const char *path)
{
    return map_get(&merge->by_path, path) == &merge->steps;
}

static void merge_files(struct task_merge *merge, const struct difference *difference,
                        const struct item *ours)
{
    const struct item *base = difference->saved;
    struct item theirs = *difference->present;
    AUTO_BUFFER struct buffer old = {0};
    AUTO_BUFFER struct buffer mine = {0};
    AUTO_BUFFER struct buffer other = {0};
    AUTO_CLOSE int fd = file_tree_open(&merge->project, ours->path);
    struct error error = {.text = "both have changed it, and it is too large or not text"};
    const char *text = task_changes_read(merge->changes, base, true, &old) &&
                               task_changes_read(merge->changes, &theirs, false, &other) &&
                               file_read_fd(fd, TASK_BASE_MOST_KEPT, &mine)
                           ? text_merge(merge->changes->arena, merge->changes->settings, &mine,
                                        &old, &other, &error)
                           : NULL;
    theirs.mode = theirs.mode == base->mode ? ours->mode : theirs.mode;
    if (!text)
        add_conflict(merge, ours->path, arena_copy(merge->changes->arena, error.text));
    else if (!text_equal(text, buffer_text(&mine)) || theirs.mode != ours->mode)
        add_step(merge, &theirs, ours)->text = text;
}

/* As git does, a new file brings back a folder that the project has removed. */
static bool make_way(struct task_merge *merge, const char *path)
{
    struct arena *arena = merge->changes->arena;
    const char *folder = listing_parent(arena, path);
    if (!*folder || map_get(&merge->by_path, folder))
        return true;
    const struct item *ours = file_tree_examine(arena, &merge->project, folder);
    if (ours || !make_way(merge, folder))
        return listing_is_folder(ours);
    const struct item *theirs = file_tree_examine(arena, &merge->changes->files, folder);
    return listing_is_folder(theirs) && add_step(merge, theirs, NULL);
}

static void merge_path(struct task_merge *merge, const struct difference *difference)
{
    const struct item *base = difference->saved;
    const struct item *theirs = difference->present;
    const char *path = compare_item(difference)->path;
    const struct item *ours = file_tree_examine(merge->changes->arena, &merge->project, path);
    if (!ours && !safe_path_vanished())
        add_conflict(merge, path, "the project's cannot be read");
    else if (agree(merge, ours, theirs))
        return;
    else if (!task_changes_is_base(merge->changes, &merge->project, base, ours)) {
        if (base && ours && theirs && S_ISREG(base->mode) && S_ISREG(ours->mode) &&
            S_ISREG(theirs->mode))
            merge_files(merge, difference, ours);
        else
            add_conflict(
                merge, path,
                !base     ? "both have added it"
                : !ours   ? "the task has changed it, and the project has deleted or moved it"
                : !theirs ? "the task has deleted or moved it, and the project has changed it"
                          : "both have changed it");
    } else if (theirs && !make_way(merge, path))
        add_conflict(merge, path, "the project has no folder to hold it");
    else
        add_step(merge, theirs, ours);
}

static bool is_emptied(struct task_merge *merge, const char *path)
{
    AUTO_ARENA struct arena scratch = {0};
    AUTO_CLOSE int fd = safe_path_open(merge->project.root, path, O_RDONLY | O_DIRECTORY);
    struct dirents names;
    dirents_start(&names, fd);
    for (const struct dirent64 *entry; (entry = dirents_next(&names));)
        if (!is_removed(merge, path_join(&scratch, path, entry->d_name)))
            return false;
    return !names.failed;
}

/* A folder stays for what the project has in it and the task never had, such as a secret. */
static void keep_full_folders(struct task_merge *merge)
{
    struct changes *steps = &merge->steps;
    for (size_t i = steps->count; i--;) {
        struct change *step = &steps->items[i];
        if (!listing_is_folder(step->present) || is_emptied(merge, step->present->path))
            continue;
        if (step->wanted)
            add_conflict(merge, step->present->path,
                         "the task has a file there, and the project a folder that is not empty");
        map_put(merge->changes->arena, &merge->by_path, step->present->path, NULL);
        *step = steps->items[--steps->count];
    }
}

void task_merge_plan(struct task_merge *merge)
{
    EACH (difference, &merge->changes->differences)
        merge_path(merge, difference);
    keep_full_folders(merge);
}

static bool fill(void *context, const struct item *item, int to, struct error *error)
{
    struct task_changes *changes = ((struct task_merge *)context)->changes;
    AUTO_CLOSE int from = task_changes_open(changes, item);
    if (from >= 0 && !file_tree_copy_bytes(from, to))
        return error_errno(error, "cannot write %s", item->path);
    AUTO_CLOSE int again = task_changes_open(changes, item);
    return (from >= 0 && again >= 0) ||
           error_set(error, "the task's %s has just changed, or cannot be read", item->path);
}

static void show_no_progress(UNUSED void *context, UNUSED size_t done, UNUSED size_t total)
{
}

struct apply_source task_merge_source(struct task_merge *merge)
{
    return (struct apply_source){merge, fill, show_no_progress};
}

bool task_merge_is_current(struct task_merge *merge)
{
    AUTO_ARENA struct arena scratch = {0};
    safe_path_forget(&merge->project);
    EACH (step, &merge->steps) {
        const struct item *now = file_tree_examine(&scratch, &merge->project, apply_path(step));
        const struct item *then = step->present;
        if (!now != !then || (now && (now->ctime_ns != then->ctime_ns || now->mode != then->mode)))
            return false;
    }
    return true;
}

static bool add_to_base(struct task_changes *changes, struct listing *listing, struct item *item,
                        struct error *error)
{
    struct arena *arena = changes->arena;
    const char *folder = listing_parent(arena, item->path);
    /* With paths chosen, a new folder above them is no difference of its own. */
    struct item *above = listing_find(listing, folder);
    if (!above && (above = file_tree_examine(arena, &changes->files, folder)) &&
        !add_to_base(changes, listing, above, error))
        return false;
    if (!listing_is_folder(above))
        return true;
    AUTO_BUFFER struct buffer bytes = {0};
    PUSH(arena, listing, item);
    return !listing_has_content(item) || item->size > TASK_BASE_MOST_KEPT ||
           !task_changes_read(changes, item, false, &bytes) ||
           task_base_keep(&changes->base, item, &bytes, error);
}

bool task_merge_advance_base(struct task_merge *merge, uint64_t checkpoint, struct error *error)
{
    struct task_changes *changes = merge->changes;
    const struct listing *old = &changes->base.listing;
    struct listing new = {0};
    size_t at = 1;
    PUSH(changes->arena, &new, old->items[0]);
    for (size_t i = 0; i <= changes->differences.count; i++) {
        const struct difference *next =
            i < changes->differences.count ? &changes->differences.items[i] : NULL;
        for (; at < old->count &&
               (!next || listing_order(old->items[at]->path, compare_item(next)->path) < 0);
             at++)
            if (listing_is_folder(
                    listing_find(&new, listing_parent(changes->arena, old->items[at]->path))))
                PUSH(changes->arena, &new, old->items[at]);
        at += next && next->saved;
        if (next && next->present && !add_to_base(changes, &new, next->present, error))
            return false;
    }
    changes->base.listing = new;
    return task_base_write(changes->task, &changes->base, checkpoint, error);
}

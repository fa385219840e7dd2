#include "workspace/task/task_changes.h"

#include "base/file.h"
#include "base/path.h"
#include "policy/plan/draft.h"
#include "policy/plan/intake.h"
#include "workspace/task/file_tree.h"
#include "workspace/task/task_kinds.h"
#include "workspace/task/task_layers.h"
#include "workspace/tracked.h"

#include <fcntl.h>

enum { MAX_READ = 16 << 20 };

struct change_search {
    struct task_changes *changes;
    struct ignored ignored;
    struct map withheld;
    struct plan_intake intake; /* zeroed until something has changed */
    struct error *error;
};

static enum omission look(void *context, int parent, const struct item *item)
{
    struct task_changes *changes = context;
    if (listing_in_vcs(path_name(item->path)))
        return OMIT_VCS;
    if (!S_ISDIR(item->mode))
        return OMIT_NOTHING;
    const struct item *saved = listing_find(&changes->base.listing, item->path);
    if (saved)
        return saved->omission == OMIT_GENERATED ? OMIT_GENERATED : OMIT_NOTHING;
    enum folder_kind kind = task_kinds_of_folder(parent, item->path);
    if (kind == FOLDER_DEPENDENCIES)
        strings_add(changes->arena, &changes->dependencies, item->path);
    return kind ? OMIT_GENERATED : OMIT_NOTHING;
}

bool task_changes_is_base(const struct task_changes *changes, struct safe_path *files,
                          const struct item *saved, const struct item *item)
{
    if (!saved || !item || (saved->mode & S_IFMT) != (item->mode & S_IFMT))
        return !saved && !item;
    if (!S_ISREG(item->mode))
        return text_equal(saved->target, item->target);
    if ((saved->mode ^ item->mode) & ACCESSPERMS || saved->size != item->size)
        return false;
    if (listing_is_untouched(saved, item))
        return true;
    AUTO_BUFFER struct buffer old = {0};
    /* In the task itself, the time alone would hide an edit that puts it back. */
    if (!task_base_fetch(&changes->base, saved, &old))
        return saved->mtime_ns == item->mtime_ns &&
               (files != &changes->files || saved->ctime_ns == item->ctime_ns);
    return file_tree_holds(files, item->path, &old);
}

static void withhold(struct change_search *search, const char *path, const char *reason)
{
    struct task_changes *changes = search->changes;
    if (map_add(changes->arena, &search->withheld, path))
        PUSH(changes->arena, &changes->withheld, (struct setting){path, reason});
}

static bool is_chosen(const struct task_changes *changes, const char *path)
{
    EACH (chosen, &changes->paths)
        if (listing_is_within(path, *chosen))
            return true;
    return !changes->paths.count;
}

/* What git ignores is mostly built from the rest, and would be out of date after a merge. */
static const char *find_ignored(struct change_search *search, const struct item *item)
{
    const char *top = task_kinds_find_ignored(&search->ignored, item);
    EACH (chosen, &search->changes->paths)
        if (top && listing_is_within(*chosen, top) && listing_is_within(item->path, *chosen))
            return NULL;
    return top;
}

static bool add_difference(struct change_search *search, struct difference difference)
{
    struct task_changes *changes = search->changes;
    const struct item *item = compare_item(&difference);
    if (changes->settings && !search->intake.project.settings) {
        struct settings *inside = arena_alloc(changes->arena, sizeof *inside);
        *inside = *changes->settings;
        task_view(changes->arena, changes->task, inside);
        if (!plan_intake_start(changes->arena, changes->settings, inside, &search->intake,
                               search->error))
            return false;
    }
    struct setting refusal =
        changes->settings
            ? plan_intake_refusal(changes->arena, &search->intake, item->path, !difference.saved)
            : (struct setting){0};
    const char *ignored =
        refusal.value || changes->takes_ignored ? NULL : find_ignored(search, item);
    if (refusal.value || ignored)
        withhold(search, refusal.value ?: ignored, refusal.origin ?: "git ignores it");
    else
        PUSH(changes->arena, &changes->differences, difference);
    return true;
}

/* Where either side is left out, nothing is known of what lies under it. */
static void note_omitted(struct change_search *search, const struct item *saved,
                         const struct item *present)
{
    static const char *const reasons[OMIT_LAST + 1] = {[OMIT_HIDDEN] = "the project's is hidden",
                                                       [OMIT_SPECIAL] =
                                                           "it is no file, folder or symlink",
                                                       [OMIT_UNREADABLE] = "it cannot be read",
                                                       [OMIT_TOO_DEEP] = "it lies too deep"};
    const char *reason = present ? reasons[present->omission ?: saved->omission] : NULL;
    if (present && !present->omission && !reason)
        reason = "the project has dependencies or a cache there";
    if (present && present->omission == OMIT_VCS && !saved)
        reason = "a repository reaches the project only by git fetch";
    if (reason && is_chosen(search->changes, present->path))
        withhold(search, present->path, reason);
}

static bool compare(struct change_search *search, const struct listing *new)
{
    struct task_changes *changes = search->changes;
    const struct listing *old = &changes->base.listing;
    for (size_t i = 1, j = 1; i < old->count || j < new->count;) {
        int order = listing_order_at(old, i, new, j);
        const struct item *saved = order <= 0 ? old->items[i] : NULL;
        struct item *present = order >= 0 ? new->items[j] : NULL;
        struct difference difference = {.saved = saved, .present = present};
        bool is_closed = (saved && saved->omission) || (present && present->omission);
        if (is_closed)
            note_omitted(search, saved, present);
        else if (is_chosen(changes, compare_item(&difference)->path) &&
                 !task_changes_is_base(changes, &changes->files, saved, present) &&
                 !add_difference(search, difference))
            return false;
        i = !saved ? i : is_closed ? listing_skip(old, i) : i + 1;
        j = !present ? j : is_closed ? listing_skip(new, j) : j + 1;
    }
    return true;
}

bool task_changes_find(struct task_changes *changes, struct error *error)
{
    struct arena *arena = changes->arena;
    const struct task *task = changes->task;
    int root = file_open_no_links(AT_FDCWD, task->files, O_PATH | O_DIRECTORY);
    changes->files = safe_path_start(root);
    changes->base.data = -1;
    struct change_search search = {
        .changes = changes,
        .ignored = {arena, root, tracked_new(arena, task->project, ""), {0}},
        .error = error};
    struct listing listing;
    if (!task_base_read(arena, task, &changes->base, error) ||
        !file_tree_list(arena, &(struct file_tree){root, {0}, look, changes}, &listing, error) ||
        !compare(&search, &listing))
        return error_wrap(error, "the task %s", task->name);
    EACH (path, &changes->dependencies)
        withhold(&search, *path, TASK_DEPENDENCIES);
    return true;
}

void task_changes_add_layers(struct task_changes *changes)
{
    EACH (layer, &changes->task->layers)
        if (task_layers_has_changed(changes->task, layer))
            PUSH(changes->arena, &changes->withheld,
                 (struct setting){layer->path, TASK_DEPENDENCIES});
}

size_t task_changes_count(const struct task_changes *changes)
{
    size_t count = 0;
    EACH (difference, &changes->differences)
        count += compare_is_shown(&changes->differences, difference);
    return count;
}

struct sha256_hex task_changes_digest(const struct task_changes *changes)
{
    struct sha256 hash;
    sha256_start(&hash);
    EACH (difference, &changes->differences) {
        const struct item *item = difference->present ?: &(struct item){0};
        const uint64_t facts[] = {item->mode, item->size, item->inode, (uint64_t)item->ctime_ns};
        sha256_add_field(&hash, compare_item(difference)->path);
        sha256_add_field(&hash, item->target);
        sha256_add(&hash, facts, sizeof facts);
    }
    return sha256_finish_hex(&hash);
}

int task_changes_open(struct task_changes *changes, const struct item *item)
{
    AUTO_CLOSE int fd = file_tree_open(&changes->files, item->path);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == item->inode &&
                   listing_time(status.st_ctim) == item->ctime_ns
               ? fd_take(&fd)
               : -1;
}

bool task_changes_read(void *context, const struct item *item, bool is_saved, struct buffer *bytes)
{
    struct task_changes *changes = context;
    if (is_saved)
        return task_base_fetch(&changes->base, item, bytes);
    AUTO_CLOSE int fd = task_changes_open(changes, item);
    return fd >= 0 && file_read_fd(fd, MAX_READ, bytes);
}

void task_changes_free(struct task_changes *changes)
{
    if (!changes->files.root)
        return;
    task_base_close(&changes->base);
    safe_path_end(&changes->files);
    fd_close(&changes->files.root);
}

const char *task_changes_unapplied(struct arena *arena, struct task *task, size_t most)
{
    AUTO_TASK_CHANGES struct task_changes changes = {.arena = arena, .task = task};
    struct error error;
    if (!task_read(arena, task, &error) || !task_changes_find(&changes, &error))
        return arena_format(arena, "whatever it holds (%s)", error.text);
    struct strings names = {0};
    struct stat status;
    EACH (each, &changes.differences)
        if (compare_is_shown(&changes.differences, each))
            strings_add(
                arena, &names,
                arena_format(arena, "%s (%s)", compare_item(each)->path, compare_word(each)));
    EACH (each, &changes.withheld)
        strings_add(arena, &names, each->value);
    const char *named = names.count ? explain_some(arena, names, most) : NULL;
    if (!safe_path_examine(&changes.files, ".git/COMMIT_EDITMSG", &status)) /* it is not copied */
        return named;
    return named ? arena_format(arena, "%s; and any commits that were not fetched", named)
                 : "any commits that were not fetched";
}

/* Copying a project into a task. */
#include "base/clock.h"
#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "base/whereabouts.h"
#include "policy/plan/draft.h"
#include "workspace/task/task_base.h"
#include "workspace/task/task_git.h"
#include "workspace/task/task_kinds.h"
#include "workspace/tracked.h"

#include <fcntl.h>
#include <stdlib.h>

enum { NAMED = 5, NOTICEABLE_MS = 300 };

struct creation {
    struct arena *arena;
    const struct plan *plan;    /* for a whole copy */
    const struct strings *part; /* or else */
    struct task *task;
    struct file_copy copy;
    struct task_base base;
    struct ignored ignored;
    struct map dependencies;
    uint64_t started_ms;
};

static enum omission look(void *context, int parent, const struct item *item)
{
    struct creation *creation = context;
    if (listing_in_vcs(path_name(item->path)))
        return OMIT_VCS;
    enum folder_kind kind =
        S_ISDIR(item->mode) ? task_kinds_of_folder(parent, item->path) : FOLDER_PLAIN;
    if (!kind || tracked_holds(creation->arena, creation->ignored.tracked, item->path))
        return OMIT_NOTHING;
    if (kind == FOLDER_DEPENDENCIES)
        map_add(creation->arena, &creation->dependencies, item->path);
    return OMIT_GENERATED;
}

static bool add_layer(struct creation *creation, struct item *item, struct error *error)
{
    struct task_layer layer = {.path = item->path};
    strings_add(creation->arena, &layer.lowers,
                path_join(creation->arena, creation->task->project, item->path));
    PUSH(creation->arena, &creation->task->layers, layer);
    return file_tree_copy(&creation->copy, item, 0, error);
}

static bool copy_item(struct creation *creation, struct item *item, struct error *error)
{
    struct file_copy *copy = &creation->copy;
    if (item->omission == OMIT_VCS)
        return task_git_copy(creation->arena, creation->plan, creation->task, item, error);
    if (map_get(&creation->dependencies, item->path))
        return add_layer(creation, item, error);
    return item->omission ||
           (file_tree_copy(copy, item, TASK_BASE_MOST_KEPT, error) &&
            (!copy->is_kept || task_kinds_find_ignored(&creation->ignored, item) ||
             task_base_keep(&creation->base, item, &copy->bytes, error)));
}

static void name_left_out(const struct creation *creation)
{
    struct arena *arena = creation->arena;
    struct strings hidden = {0};
    struct strings unreadable = {0};
    EACH (item, &creation->base.listing)
        if ((*item)->omission == OMIT_HIDDEN || (*item)->omission >= OMIT_TOO_LARGE)
            strings_add(arena, (*item)->omission == OMIT_HIDDEN ? &hidden : &unreadable,
                        (*item)->path);
    if (hidden.count)
        event_notice("the task %s lacks what is hidden: %s; --env-file passes a file's variables",
                     creation->task->name, explain_some(arena, hidden, NAMED));
    if (unreadable.count)
        event_warning("the task %s lacks what cannot be read: %s", creation->task->name,
                      explain_some(arena, unreadable, NAMED));
}

static bool list_whole(struct creation *creation, struct listing *listing, struct error *error)
{
    struct file_tree tree = {
        creation->copy.from.root,
        task_git_find_hidden(creation->arena, creation->plan, creation->task->project), look,
        creation};
    return file_tree_list(creation->arena, &tree, listing, error);
}

static void list_part(struct creation *creation, struct listing *listing)
{
    struct arena *arena = creation->arena;
    struct map seen = {0};
    struct strings paths = {0};
    strings_add(arena, &paths, "");
    strings_add_all(arena, &paths, creation->part);
    EACH (path, &paths) {
        for (const char *at = *path; map_add(arena, &seen, at); at = listing_parent(arena, at)) {
            struct item *item = file_tree_examine(arena, &creation->copy.from, at);
            if (item)
                PUSH(arena, listing, item);
        }
    }
    if (listing->count)
        qsort(listing->items, listing->count, sizeof(struct item *), listing_order_items);
}

static bool copy_all(struct creation *creation, struct error *error)
{
    struct listing *listing = &creation->base.listing;
    if (!task_base_open(creation->task, &creation->base, error))
        return false;
    if (creation->part)
        list_part(creation, listing);
    else if (!list_whole(creation, listing, error))
        return false;
    for (size_t i = 1; i < listing->count; i++) {
        if (!copy_item(creation, listing->items[i], error))
            return false;
        if (clock_ms() - creation->started_ms > NOTICEABLE_MS)
            event_progress("copying the project", i, listing->count);
    }
    event_progress_end();
    name_left_out(creation);
    return task_base_write(creation->task, &creation->base, 0, error);
}

static bool fill(struct arena *arena, const struct plan *plan, const struct strings *part,
                 struct task *task, struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    if (!state_make_folder(task->files, error))
        return false;
    AUTO_CLOSE int from = file_open_no_links(AT_FDCWD, task->project, O_PATH | O_DIRECTORY);
    AUTO_CLOSE int to = file_open_no_links(AT_FDCWD, task->files, O_PATH | O_DIRECTORY);
    struct creation creation = {
        .arena = &scratch,
        .plan = plan,
        .part = part,
        .task = task,
        .copy = {.from = safe_path_start(from), .to = safe_path_start(to)},
        .base.data = -1,
        .ignored = {&scratch, from, tracked_new(&scratch, task->project, ""), {0}},
        .started_ms = clock_ms()};
    task->created = time(NULL);
    bool is_made = copy_all(&creation, error) && task_write(task, error) &&
                   task_read(arena, task, error); /* so that it outlasts the listing */
    file_tree_end_copy(&creation.copy);
    task_base_close(&creation.base);
    return is_made;
}

bool task_create(struct arena *arena, const struct plan *plan, struct task *task,
                 struct error *error)
{
    const char *state = state_workspace_folder(arena, task->project);
    struct error ignored;
    if (!state_make_folder(state, error))
        return false;
    whereabouts_note(state, task->project);
    /* What a killed one has left. */
    struct strings old = dirents_matches(arena, task->folder, "*");
    EACH (path, &old)
        if (!text_ends_with(*path, "/users") && !file_remove_tree(AT_FDCWD, *path, error))
            return false;
    if (fill(arena, plan, NULL, task, error))
        return true;
    file_remove_tree(AT_FDCWD, task->folder, &ignored);
    return error_wrap(error, "cannot make the task %s", task->name);
}

bool task_create_part(struct arena *arena, const struct strings *paths, struct task *task,
                      struct error *error)
{
    return fill(arena, NULL, paths, task, error);
}

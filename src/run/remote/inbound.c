/* Takes the courier's parcel, which is as hostile as the command may be. */
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/plan/draft.h"
#include "run/remote/arrival.h"
#include "run/remote/courier_call.h"
#include "run/remote/travel.h"
#include "workspace/task/file_tree.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

enum { NAMED = 5, MOST_ENTRIES = 2000000, MOST_NAME_BYTES = 256 << 20 };

struct inbound {
    struct arrival arrival;
    int root;
    struct map news;      /* items, by path */
    struct map forgotten; /* what stayed there, and is gone: it is sent again */
    struct strings left;
    bool has_touched_history;
    size_t count;
};

static bool make_stage(struct inbound *in, struct error *error)
{
    const struct task *stage = &in->arrival.stage;
    if (in->root < 0 && file_remove_tree(AT_FDCWD, stage->folder, error) &&
        state_make_folder(stage->files, error) &&
        (in->root = file_open_no_links(AT_FDCWD, stage->files, O_PATH | O_DIRECTORY)) < 0)
        error_errno(error, "cannot open %s", stage->files);
    return in->root >= 0;
}

/* Only a task takes a repository's files. In the ledger they then look like nothing that is here,
 * so ours go there again. */
static bool take_entry(struct inbound *in, struct parcel *parcel, const struct parcel_entry *entry,
                       struct error *error)
{
    static const mode_t types[PARCEL_LEFT + 1] = {
        [PARCEL_FILE] = S_IFREG, [PARCEL_FOLDER] = S_IFDIR, [PARCEL_LINK] = S_IFLNK};
    struct arena *arena = &in->arrival.ledger.arena;
    bool is_history =
        listing_in_vcs(entry->path) && !workspace_is_copy(&in->arrival.plan->settings->workspace);
    if (entry->kind == PARCEL_LEFT || (entry->kind == PARCEL_REMOVED && entry->stays)) {
        if (entry->kind == PARCEL_REMOVED)
            map_add(arena, &in->forgotten, entry->path);
        if (!is_history && !text_equal(path_name(entry->path), "__pycache__"))
            strings_add(arena, &in->left, entry->path);
        return true;
    }
    struct item *item = arena_alloc(arena, sizeof *item);
    *item = (struct item){.path = entry->path,
                          .mode = types[entry->kind],
                          .target = entry->kind == PARCEL_LINK ? entry->target : NULL,
                          .recent = entry->kind == PARCEL_FILE,
                          .secret = is_history};
    if (map_get(&in->news, entry->path) || !*(item->target ?: "-"))
        return error_set(error, "the transfer is malformed");
    map_put(arena, &in->news, entry->path, item);
    PUSH(arena, &in->arrival.paths, item);
    in->has_touched_history |= is_history && entry->kind != PARCEL_FOLDER;
    return make_stage(in, error) &&
           parcel_unpack(parcel, is_history || !item->mode ? -1 : in->root, entry, error);
}

static bool take_parcel(struct inbound *in, struct parcel *parcel, struct error *error)
{
    struct parcel_entry entry;
    for (size_t names = 0; parcel_get(&in->arrival.ledger.arena, parcel, &entry, error);
         in->count++) {
        if (entry.kind == PARCEL_END)
            return true;
        names += strlen(entry.path) + strlen(entry.target);
        if (in->count == MOST_ENTRIES || names > MOST_NAME_BYTES)
            return error_set(error, "too many paths have changed");
        if (!take_entry(in, parcel, &entry, error))
            break;
    }
    return false;
}

/* With a file's bytes, the next look finds that the workspace has the same, and sends nothing. */
static bool describe_staged(struct inbound *in, struct error *error)
{
    struct ledger *ledger = &in->arrival.ledger;
    struct listing *paths = &in->arrival.paths;
    struct safe_path files = safe_path_start(in->root);
    bool is_kept = true;
    if (paths->count)
        qsort(paths->items, paths->count, sizeof(struct item *), listing_order_items);
    EACH (each, paths) {
        const struct item *staged = (*each)->mode && !(*each)->secret
                                        ? file_tree_examine(&ledger->arena, &files, (*each)->path)
                                        : NULL;
        AUTO_BUFFER struct buffer bytes = {0};
        AUTO_CLOSE int fd =
            staged && S_ISREG(staged->mode) ? file_tree_open(&files, staged->path) : -1;
        if (staged)
            **each = *staged;
        if (is_kept && fd >= 0 && staged->size <= TASK_BASE_MOST_KEPT &&
            file_read_fd(fd, TASK_BASE_MOST_KEPT, &bytes))
            is_kept = task_base_keep(&ledger->base, *each, &bytes, error);
    }
    safe_path_end(&files);
    return is_kept;
}

static void update_ledger(struct inbound *in)
{
    struct arena *arena = &in->arrival.ledger.arena;
    struct listing *listing = &in->arrival.ledger.base.listing;
    struct listing all = {0};
    EACH (each, listing)
        if (!map_get(&in->news, (*each)->path) && !map_get(&in->forgotten, (*each)->path))
            PUSH(arena, &all, *each);
    EACH (each, &in->arrival.paths)
        if ((*each)->mode)
            PUSH(arena, &all, *each);
    if (all.count)
        qsort(all.items, all.count, sizeof(struct item *), listing_order_items);
    *listing = (struct listing){0};
    EACH (each, &all)
        if (!listing->count ||
            listing_is_folder(listing_find(listing, listing_parent(arena, (*each)->path))))
            PUSH(arena, listing, *each);
}

static bool fetch(struct inbound *in, struct peer *peer, bool is_last, struct error *error)
{
    struct ledger *ledger = &in->arrival.ledger;
    struct strings words = ledger_words(ledger, in->arrival.plan, COURIER_GIVE);
    struct courier_call call;
    in->arrival.stage = task_stage_of(&ledger->arena, &ledger->place);
    mode_t mask = umask(0);
    bool has_come = courier_call_start(&call, peer, in->arrival.plan, &words, error);
    call.is_left = is_last;
    has_come = has_come && courier_call_finish(&call, take_parcel(in, &call.parcel, error), error);
    umask(mask);
    if (!has_come || !describe_staged(in, error))
        return error_wrap(error, "its changes did not come back, and your files are as they were");
    if (!in->count)
        return true;
    if (in->left.count)
        event_notice("dependencies and caches stay on the other machine: %s",
                     explain_some(&ledger->arena, in->left, NAMED));
    if (in->has_touched_history)
        event_warning("not applied: what the command did to the repository; with --task, commits "
                      "come back");
    bool is_in = !in->arrival.paths.count || arrival_bring_in(&in->arrival, peer->name, error);
    struct error later;
    update_ledger(in);
    return ledger_save(ledger, true, is_in ? error : &later) && is_in;
}

bool travel_fetch(struct peer *peer, const struct plan *plan, bool is_last, struct error *error)
{
    struct inbound in = {.arrival.plan = plan, .root = -1};
    struct error ignored; /* it goes with the ledger */
    bool is_done = ledger_open(plan, peer->name, &in.arrival.ledger, error) &&
                   fetch(&in, peer, is_last, error);
    if (in.root >= 0)
        file_remove_tree(AT_FDCWD, in.arrival.stage.folder, &ignored);
    fd_close(&in.root);
    ledger_close(&in.arrival.ledger);
    return is_done;
}

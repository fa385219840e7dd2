#include "workspace/moved.h"

#include "base/dirents.h"
#include "base/event.h"
#include "base/path.h"
#include "base/stalled.h"
#include "base/state.h"
#include "workspace/store.h"

#include <fcntl.h>
#include <inttypes.h>

struct move {
    struct store *from;
    struct store *to;
    uint64_t shift; /* added to each number, to pass those that are taken */
    size_t count;
};

static const char *index_folder(struct arena *arena)
{
    return path_join(arena, state_folder(arena), "folders");
}

/* NULL with no time of birth: an inode's number alone is soon another folder's. */
static const char *link_path(struct arena *arena, struct folder_id id)
{
    return id.born_ns ? arena_format(arena, "%s/%" PRIu64 "-%" PRIu64, index_folder(arena),
                                     id.inode, id.born_ns)
                      : NULL;
}

static const char *last_path(struct arena *arena, struct folder_id id)
{
    const char *link = link_path(arena, id);
    return link ? path_read_link(arena, AT_FDCWD, link) : NULL;
}

void moved_note(const char *workspace)
{
    AUTO_ARENA struct arena arena = {0};
    const char *link = link_path(&arena, store_identify(workspace));
    struct error error;
    /* Without it, a move costs the user a `checkpoint --from`. */
    UNUSED bool noted =
        link && state_make_folder(index_folder(&arena), &error) && symlink(workspace, link) == 0;
}

static void forget_folder(const char *workspace)
{
    AUTO_ARENA struct arena arena = {0};
    const char *link = link_path(&arena, store_identify(workspace));
    if (link)
        unlink(link);
}

static struct strings all_links(struct arena *arena)
{
    return dirents_paths(arena, index_folder(arena), DT_LNK);
}

void moved_forget(const char *workspace)
{
    AUTO_ARENA struct arena arena = {0};
    forget_folder(workspace);
    struct strings links = all_links(&arena);
    EACH (link, &links)
        if (text_equal(path_read_link(&arena, AT_FDCWD, *link), workspace))
            unlink(*link);
}

struct strings moved_known_paths(struct arena *arena)
{
    struct strings links = all_links(arena);
    struct strings paths = {0};
    EACH (link, &links) {
        const char *path = path_read_link(arena, AT_FDCWD, *link);
        if (path)
            strings_add(arena, &paths, path);
    }
    return paths;
}

bool moved_is_renamed(const char *workspace)
{
    AUTO_ARENA struct arena arena = {0};
    const char *lost = workspace;
    while (lost[1] && access(path_parent(&arena, lost), F_OK) < 0)
        lost = path_parent(&arena, lost);
    struct strings siblings = dirents_paths(&arena, path_parent(&arena, lost), DT_DIR);
    EACH (sibling, &siblings) {
        const char *there = path_rebase(&arena, workspace, lost, *sibling);
        if (!stalled_on_way(there) &&
            text_equal(last_path(&arena, store_identify(there)), workspace))
            return true;
    }
    return false;
}

static bool link_archives(const struct move *move, struct manifest *manifest, struct error *error)
{
    EACH (archive, &manifest->archives) {
        struct store_name old = store_name(*archive, "tar");
        *archive += move->shift;
        struct store_name new = store_name(*archive, "tar");
        if (linkat(move->from->folder, old.text, move->to->folder, new.text, 0) < 0 &&
            errno != EEXIST && errno != ENOENT)
            return error_errno(error, "cannot link %s/%s", move->from->path, old.text);
    }
    EACH (item, &manifest->listing)
        (*item)->extent.archive += listing_has_content(*item) ? move->shift : 0;
    return true;
}

static bool copy_checkpoint(struct move *move, uint64_t number, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    struct manifest manifest;
    struct manifest before = {0};
    if (!store_load(&arena, move->from, number, &manifest, error)) {
        event_warning("%s", error->text);
        return true;
    }
    if (!link_archives(move, &manifest, error) ||
        (move->count && !store_load(&arena, move->to, store_newest(move->to), &before, error)))
        return false;
    manifest.number += move->shift;
    manifest.folder = move->to->project;
    manifest.base = before.base;
    manifest.base_listing = before.base_listing;
    move->count++;
    return store_commit(move->to, &manifest, error);
}

/* Those that are foreign to the store, or else the others; newest first. */
static struct numbers choose(struct arena *arena, const struct store *store, bool foreign)
{
    struct numbers chosen = {0};
    EACH (number, &store->checkpoints)
        if (store_is_foreign(store, *number) == foreign)
            PUSH(arena, &chosen, *number);
    return chosen;
}

static bool copy_checkpoints(struct arena *arena, struct move *move, const struct numbers *wanted,
                             struct error *error)
{
    struct numbers archives;
    if (!store_list(arena, move->to, "tar", &archives, error))
        return false;
    move->shift = LARGER(store_newest(move->to), archives.count ? archives.items[0] : 0);
    for (size_t i = wanted->count; i--;)
        if (!copy_checkpoint(move, wanted->items[i], error))
            return false;
    return true;
}

/* Two projects that changed places would each wait for the other's store. */
static int lock_moves(struct arena *arena, struct error *error)
{
    return state_lock_folder(index_folder(arena), error);
}

static bool follow(struct arena *arena, const char *workspace, const char *old, struct error *error)
{
    AUTO_CLOSE int lock = lock_moves(arena, error);
    AUTO_STORE struct store from = {.folder = -1};
    AUTO_STORE struct store to = {.folder = -1};
    if (lock < 0 || !store_open(&to, workspace, STORE_WRITE, error))
        return false;
    if (!text_equal(last_path(arena, to.project), old))
        return true;
    if (!store_open(&from, old, STORE_READ, error))
        return false;
    from.project = to.project;
    struct numbers wanted = choose(arena, &from, false);
    struct numbers earlier = choose(arena, &to, false);
    struct move move = {.from = &from, .to = &to};
    if (!copy_checkpoints(arena, &move, &wanted, error))
        return false;
    /* A project that has come back brings copies of those that it left here. */
    EACH (number, &earlier) {
        struct manifest here;
        struct manifest last;
        if (move.count && store_describe(arena, &to, *number, &here, error) &&
            store_describe(arena, &to, store_newest(&to), &last, error) && here.time <= last.time)
            store_remove(&to, *number, "checkpoint");
    }
    forget_folder(workspace);
    moved_note(workspace);
    if (move.count)
        event_notice("this project was at %s; its %zu checkpoint%s came along", old, move.count,
                     move.count == 1 ? "" : "s");
    return true;
}

void moved_follow(const char *workspace)
{
    AUTO_ARENA struct arena arena = {0};
    struct folder_id id = store_identify(workspace);
    const char *old = last_path(&arena, id);
    if (!old || text_equal(old, workspace) || stalled_on_way(old))
        return;
    /* A bind mount shows one folder at two paths. A link that was left behind does not. */
    struct folder_id there = store_identify(old);
    if (there.inode == id.inode && there.born_ns == id.born_ns &&
        text_equal(path_real(&arena, old), old))
        return;
    struct error error;
    if (!follow(&arena, workspace, old, &error))
        event_warning("this project was at %s, but its checkpoints cannot be fetched: %s", old,
                      error.text);
}

bool moved_fetch(const char *workspace, const char *from, size_t *count, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int lock = lock_moves(&arena, error);
    AUTO_STORE struct store source = {.folder = -1};
    AUTO_STORE struct store target = {.folder = -1};
    if (text_equal(from, workspace))
        return error_set(error, "%s is this workspace; name the path that it had before", from);
    if (lock < 0 || !store_open(&source, from, STORE_READ, error))
        return false;
    struct numbers wanted = choose(&arena, &source, true);
    /* Nothing but a link is left there, or the project was copied. */
    if (!wanted.count || !text_equal(path_real(&arena, from), from))
        wanted = source.checkpoints;
    if (!wanted.count)
        return error_set(
            error, "no checkpoint was taken at %s; name the project's old path in full", from);
    struct move move = {.from = &source, .to = &target};
    if (!store_open(&target, workspace, STORE_WRITE, error) ||
        !copy_checkpoints(&arena, &move, &wanted, error))
        return false;
    moved_note(workspace);
    *count = move.count;
    return true;
}

#include "workspace/history.h"

#include "base/path.h"
#include "workspace/content.h"

#include <string.h>

/* In a git folder. Files there are named by their content, so a new one is never in the way. */
static const char *const object_stores[] = {"objects", "lfs", "annex", "rr-cache", "logs"};
/* These say where the present objects end, or where more of them lie. */
static const char *const object_indexes[] = {"shallow", "objects/info/alternates"};
static const char *const other_stores[] = {".hg/store", ".jj/repo"};

static const struct item *find_in(const struct listing *listing, const char *folder,
                                  const char *name)
{
    AUTO_ARENA struct arena arena = {0};
    return listing_find(listing, path_join(&arena, folder, name));
}

/* A repository, bare or not, a submodule's, or a linked worktree's part of one. */
static bool is_git_folder(const struct listing *listing, const char *folder)
{
    return find_in(listing, folder, "HEAD") &&
           (find_in(listing, folder, "commondir") ||
            (find_in(listing, folder, "objects") && find_in(listing, folder, "refs")));
}

/* Those under `folder` that are added, or with `modified_too` all that are there now. */
static void except_present(struct comparison *comparison, const struct item *folder,
                           enum exception exception, bool modified_too)
{
    struct differences within = compare_within(comparison, folder->path);
    EACH (each, &within) {
        bool is_modified = each->saved && each->present && S_ISREG(each->present->mode);
        if (!each->saved)
            compare_except(comparison, each, EXCEPT_HISTORY, folder);
        else if (modified_too && is_modified)
            compare_except(comparison, each, exception, folder);
    }
}

/* Its files are not ours to restore, so neither are its HEAD and its index. */
static bool is_checked_out_elsewhere(struct checkpoint_work *work, struct comparison *comparison,
                                     const char *folder)
{
    struct arena *arena = &comparison->arena;
    const char *workspace = work->workspace.identity;
    const struct item *pointer = find_in(&comparison->inventory.listing, folder, "gitdir");
    AUTO_BUFFER struct buffer text = {0};
    if (!content_read(work, pointer, false, LISTING_MAX_PATH, &text) ||
        !is_git_folder(&comparison->inventory.listing, folder))
        return false;
    const char *path =
        path_join(arena, path_join(arena, workspace, folder), text_trim(arena, buffer_text(&text)));
    return !path_within(path_clean(arena, path), workspace);
}

/* An index must not come back without its pack, which may have been too large to save. */
static void leave_indexes_of_lost_packs(struct comparison *comparison, const char *folder)
{
    struct differences packs =
        compare_within(comparison, path_join(&comparison->arena, folder, "objects/pack"));
    EACH (pack, &packs) {
        const char *dot = strrchr(compare_item(pack)->path, '.');
        if (pack->exception != EXCEPT_LOST || pack->present || !text_equal(dot, ".pack"))
            continue;
        EACH (each, &packs) {
            const char *path = compare_item(each)->path;
            if (!each->exception &&
                (text_starts_with(path_name(path), "multi-pack-index") ||
                 !strncmp(path, pack->saved->path, (size_t)(dot - pack->saved->path))))
                compare_except(comparison, each, EXCEPT_HISTORY, pack->saved);
        }
    }
}

static void protect_objects(struct comparison *comparison, const char *folder)
{
    const struct listing *present = &comparison->inventory.listing;
    const struct item *item;
    for (size_t i = 0; i < COUNT_OF(object_stores); i++)
        if ((item = find_in(present, folder, object_stores[i])) && S_ISDIR(item->mode))
            except_present(comparison, item, EXCEPT_HISTORY, false);
    for (size_t i = 0; i < COUNT_OF(object_indexes); i++)
        if ((item = find_in(present, folder, object_indexes[i])) && S_ISREG(item->mode))
            except_present(comparison, item, EXCEPT_HISTORY, true);
    leave_indexes_of_lost_packs(comparison, folder);
    if ((item = find_in(present, folder, "reftable")))
        except_present(comparison, item, EXCEPT_OTHER_STORE, true);
}

/* A .git, .hg or the like that the checkpoint does not have. Its checkout stays with it, unless
 * that folder was there before. */
static void protect_new(struct comparison *comparison, const struct item *item)
{
    const char *checkout = listing_parent(&comparison->arena, item->path);
    if (!listing_is_folder(listing_find(&comparison->checkpoint.listing, checkout)))
        item = listing_find(&comparison->inventory.listing, checkout);
    else if (!S_ISDIR(item->mode))
        return;
    compare_except_tree(comparison, item, EXCEPT_REPOSITORY);
}

static bool is_other_store(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(other_stores); i++)
        if (text_ends_with(path, other_stores[i]))
            return true;
    return false;
}

void history_protect(struct checkpoint_work *work, struct comparison *comparison)
{
    const struct listing *saved = &comparison->checkpoint.listing;
    const struct listing *present = &comparison->inventory.listing;
    struct strings known = {0};
    struct strings untouched = {0}; /* git folders that stay as they are, with their branches */
    comparison->rewrites = (struct changes){0};
    comparison->moves = (__typeof__(comparison->moves)){0};
    EACH (each, present) {
        const struct item *item = *each;
        bool has_vcs_name = listing_in_vcs(path_name(item->path));
        if (has_vcs_name && !listing_find(saved, item->path))
            protect_new(comparison, item);
        if (!S_ISDIR(item->mode) || item->omission)
            continue;
        if (strstr(item->path, "worktrees/") &&
            is_checked_out_elsewhere(work, comparison, item->path)) {
            compare_except_tree(comparison, item, EXCEPT_HISTORY);
            strings_add(&comparison->arena, &untouched, item->path);
        } else if (!compare_within(comparison, item->path).count) {
            continue;
        } else if (is_other_store(item->path)) {
            except_present(comparison, item, EXCEPT_OTHER_STORE, true);
        } else if (is_git_folder(saved, item->path) ||
                   (has_vcs_name && find_in(saved, item->path, "objects"))) {
            protect_objects(comparison, item->path);
            strings_add(&comparison->arena, &known, item->path);
        } else if (is_git_folder(present, item->path)) {
            const struct difference *own = compare_find(comparison, item->path);
            if (!own || own->exception != EXCEPT_REPOSITORY)
                compare_except_tree(comparison, item, EXCEPT_REPOSITORY);
            strings_add(&comparison->arena, &untouched, item->path);
        }
    }
    EACH (folder, &known)
        branches_protect(work, comparison, *folder, &untouched);
}

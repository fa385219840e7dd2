#include "policy/plan/git_links.h"

#include "base/file.h"
#include "policy/plan/gitguard.h"
#include "policy/plan/mounts.h"

#include <fcntl.h>
#include <string.h>

enum { MAX_DEPTH = 64 };

struct link_search {
    struct arena *arena;
    const struct plan *plan;
    struct review *review; /* NULL before a command */
    struct strings removed;
};

static void meet_link(struct link_search *search, int folder, const char *path)
{
    struct arena *arena = search->arena;
    const char *target = path_read_link(arena, folder, path_name(path));
    const char *link = arena_format(arena, "%s -> %s", path, target ? target : "");
    struct map *known = &search->plan->notes->git_links;
    if (!search->review) {
        map_add(arena, known, link);
    } else if (!map_get(known, link) && gitguard_applies(arena, search->plan, path)) {
        set_aside_unlock(arena, folder);
        if (unlinkat(folder, path_name(path), 0) == 0)
            strings_add(arena, &search->removed,
                        arena_format(arena, "%.300s", review_name(search->review, link)));
        else if (errno != ENOENT)
            REVIEW_ADD(search->review, "cannot remove the link %s: %s; do that before you use git",
                       review_name(search->review, path), strerror(errno));
    }
}

/* There git names each file by its content's hash, and writes to none that exists. */
static bool holds_objects(const char *top, const char *folder, const char *name)
{
    const char *below = path_below(folder, top);
    return strlen(name) == 2 && (text_equal(below, "objects") || text_equal(below, "lfs/objects"));
}

static void search_folder(struct link_search *search, const char *top, int parent, const char *path,
                          unsigned depth)
{
    struct arena *arena = search->arena;
    AUTO_CLOSE int place =
        file_open_no_links(parent, depth ? path_name(path) : path, O_PATH | O_DIRECTORY);
    if (place < 0)
        return;
    AUTO_CLOSE int fd = openat(place, ".", O_RDONLY | O_CLOEXEC);
    if (fd < 0 && search->review && mounts_can_write(arena, search->plan, path)) {
        set_aside_unlock(arena, place);
        fd = openat(place, ".", O_RDONLY | O_CLOEXEC);
    }
    if (depth == MAX_DEPTH && search->review)
        REVIEW_ADD(search->review,
                   "%.200s... nests too deeply to be checked; remove it before you use git",
                   review_name(search->review, path));
    if (fd < 0 || depth == MAX_DEPTH)
        return;
    struct dirents listing;
    dirents_start(&listing, fd);
    for (const struct dirent64 *entry; (entry = dirents_next(&listing));)
        if (entry->d_type == DT_LNK)
            meet_link(search, fd, path_join(arena, path, entry->d_name));
        else if (entry->d_type == DT_DIR && !holds_objects(top, path, entry->d_name))
            search_folder(search, top, fd, path_join(arena, path, entry->d_name), depth + 1);
}

/* A submodule's folder lies in its repository's, and is searched with that. */
static bool is_searched_already(const struct plan *plan, const char *folder)
{
    EACH (other, &plan->notes->git_folders)
        if (!text_equal(*other, folder) && path_within(folder, *other))
            return true;
    return false;
}

void git_links_note(struct draft *draft, const char *folder)
{
    struct link_search search = {.arena = draft->arena, .plan = draft->plan};
    if (!is_searched_already(draft->plan, folder))
        search_folder(&search, folder, AT_FDCWD, folder, 0);
}

void git_links_review(struct review *review, const char *folder)
{
    struct link_search search = {.arena = review->arena, .plan = review->plan, .review = review};
    if (!is_searched_already(review->plan, folder))
        search_folder(&search, folder, AT_FDCWD, folder, 0);
    if (search.removed.count)
        REVIEW_ADD(review, "git on the host would write through the new link %s, so it was removed",
                   explain_some(review->arena, search.removed, REVIEW_MAX_NAMED));
}
